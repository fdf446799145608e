//! The checks between a pipe and the outbox. Each is plain logic, fed requests and the time.
//!
//! Passing a gate yields a value that the next stage demands: [`credential::Sender`] for the token,
//! [`content::Draft`] for the message, and [`consent::Standing`] for the user's approval.

pub(crate) mod consent;
pub(crate) mod content;
pub(crate) mod credential;
pub(crate) mod paths;
pub(crate) mod rate;
pub(crate) mod room;

use chatpipe_schema::{ErrorKind, RpcError};

/// The error for a field whose value is wrong.
pub(crate) fn invalid(field: &str, problem: &str, hint: &str) -> RpcError {
    RpcError::new(ErrorKind::InvalidParams, format!("`{field}` {problem}"), hint)
}
