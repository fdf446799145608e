//! The commands that senders use, run as real processes against a real broker.

mod doctor;
mod help;
mod mcp;
mod run;
mod send;
#[path = "../support/mod.rs"]
mod support;

use chatpipe_testing::TestChat;
use support::Home;

fn world() -> (Home, TestChat) {
    (Home::new(), TestChat::start().unwrap())
}
