//! The agent-host backend against a scripted host, for what real VS Code cannot be made to do.

mod discovery;
mod listing;
mod peer;
mod state;
mod turns;
