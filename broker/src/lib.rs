//! The chatpipe broker. A message flows one way: pipe, gates, outbox, envelope, backend.

pub mod audit;
pub mod backend;
mod broker;
mod channel;
pub mod debug_port;
mod envelope;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;
mod gates;
mod hub;
pub mod installs;
pub mod marker;
mod message;
mod outbox;
mod shelf;
mod store;
mod system;
pub mod text;

pub use broker::{Broker, unknown_chat};
