//! Sends notifications to a Copilot chat in VS Code that its user has opened with chatpipe.
//!
//! ```no_run
//! let client = chatpipe::blocking::Client::from_env()?;
//! client.inject("The nightly build failed.")?;
//! # Ok::<(), chatpipe::Error>(())
//! ```
//!
//! [`Client`] is the same for tokio. Neither starts a thread or a task of its own: the calls that
//! are waiting do the work.

pub mod attach;
pub mod blocking;
mod builder;
mod client;
mod connection;
mod credential;
mod error;
mod link;
mod message;
mod per_process;
mod retry;

pub use builder::Builder;
pub use chatpipe_schema::{
    Attachment, Capabilities, InitializeResponse as Handshake, InjectRequest,
    InjectResponse as Receipt, Limits, Mode, PIPE_ENV, Status, TOKEN_ENV, Token, Wait,
};
pub use client::Client;
pub use credential::{CALLER_ENV, CALLER_META_KEY, caller_id};
pub use error::{Error, ErrorKind, Result};
pub use message::Message;

#[cfg(doctest)]
#[doc = include_str!("../../docs/sdk-rust.md")]
struct Manual;
