//! The error that UniFFI callers catch.

use std::{fmt, time::Duration};

use chatpipe::ErrorKind;

/// Why a call failed, and what to do about it.
#[derive(Debug, uniffi::Error)]
pub enum ChatpipeError {
    /// The only case. `kind` tells failures apart.
    Failed {
        /// The case to act on.
        kind: ErrorKind,
        /// What went wrong, in a short lowercase phrase.
        reason: String,
        /// What to do next, in a sentence for a person.
        hint: String,
        /// Whether the same call may succeed later.
        retryable: bool,
        /// How long to wait before trying again, if the broker can tell.
        retry_after: Option<Duration>,
    },
}

impl From<chatpipe::Error> for ChatpipeError {
    fn from(error: chatpipe::Error) -> Self {
        Self::Failed {
            kind: error.kind(),
            reason: error.message().to_owned(),
            hint: error.hint().to_owned(),
            retryable: error.retryable(),
            retry_after: error.retry_after(),
        }
    }
}

impl fmt::Display for ChatpipeError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Failed { reason, hint, .. } = self;
        write!(formatter, "{reason}. {hint}")
    }
}

/// The kinds of failure, named as in every SDK.
#[uniffi::remote(Enum)]
pub enum ErrorKind {
    ParseError,
    InvalidRequest,
    MethodNotFound,
    InvalidParams,
    NotInitialized,
    Unauthorized,
    UnsupportedVersion,
    Denied,
    TooLarge,
    RateLimited,
    QueueFull,
    IdConflict,
    Expired,
    Discarded,
    ChannelClosed,
    Unsupported,
    Uncertain,
    NoCredential,
    Unreachable,
    Untrusted,
    Disconnected,
    TimedOut,
    Interrupted,
    Closed,
    Protocol,
    Other,
}
