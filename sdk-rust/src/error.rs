//! What a call can fail with, whether the broker said so or the client found out.

use std::time::Duration;

use chatpipe_schema::RpcError;

/// The outcome of a call.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed, and what to do about it. It never holds the token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}. {hint}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: String,
    retryable: bool,
    retry_after: Option<Duration>,
}

impl Error {
    /// An error with a short lowercase `message` and a sentence that says what to do.
    pub fn new(kind: ErrorKind, message: impl Into<String>, hint: impl Into<String>) -> Self {
        use ErrorKind::{Disconnected, TimedOut, Unreachable};
        let retryable = matches!(kind, Unreachable | Disconnected | TimedOut);
        Self { kind, message: message.into(), hint: hint.into(), retryable, retry_after: None }
    }

    /// The case to act on.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What went wrong, in a short lowercase phrase.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What to do next, in a sentence for a person.
    pub fn hint(&self) -> &str {
        &self.hint
    }

    /// Whether the same call may succeed later. After [`ErrorKind::Disconnected`] or
    /// [`ErrorKind::TimedOut`], only a message with an id is safe to send again.
    pub fn retryable(&self) -> bool {
        self.retryable
    }

    /// How long to wait before trying again, if the broker can tell.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    /// A call that ended without an answer.
    pub(crate) fn unanswered(kind: ErrorKind, message: impl Into<String>) -> Self {
        let hint = "The message may still be delivered. Give it an id to make resending safe.";
        Self::new(kind, message, hint)
    }

    /// The peer's words are left out: one that echoes would put the token in them.
    pub(crate) fn protocol() -> Self {
        let hint = "Check that the pipe is the one that chatpipe showed when the chat was opened.";
        Self::new(ErrorKind::Protocol, "the pipe does not answer as a chatpipe broker does", hint)
    }
}

impl From<RpcError> for Error {
    fn from(error: RpcError) -> Self {
        Self {
            kind: error.kind().into(),
            message: error.message,
            hint: error.data.hint,
            retryable: error.data.retryable,
            retry_after: error.data.retry_after_ms.map(Duration::from_millis),
        }
    }
}

macro_rules! error_kinds {
    (
        wire { $(#[doc = $wire_doc:literal] $wire:ident,)* }
        local { $(#[doc = $local_doc:literal] $local:ident,)* }
    ) => {
        /// The kinds of [`Error`]: those of the wire, then those that arise in the client.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum ErrorKind {
            $(#[doc = $wire_doc] $wire,)*
            $(#[doc = $local_doc] $local,)*
        }

        impl ErrorKind {
            /// Every kind with its meaning.
            pub const ALL: &[(Self, &str)] =
                &[$((Self::$wire, $wire_doc),)* $((Self::$local, $local_doc),)*];

            /// The kind's name, which is the same on the wire and in every SDK.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$wire => stringify!($wire),)*
                    $(Self::$local => stringify!($local),)*
                }
            }
        }

        impl From<chatpipe_schema::ErrorKind> for ErrorKind {
            fn from(kind: chatpipe_schema::ErrorKind) -> Self {
                match kind {
                    $(chatpipe_schema::ErrorKind::$wire => Self::$wire,)*
                    chatpipe_schema::ErrorKind::Other(_) => Self::Other,
                }
            }
        }
    };
}

error_kinds! {
    wire {
        /// The broker could not read the line.
        ParseError,
        /// The broker did not take the line for a request.
        InvalidRequest,
        /// The broker does not know the method.
        MethodNotFound,
        /// An argument is wrong. The message names it.
        InvalidParams,
        /// The handshake did not reach the broker in time.
        NotInitialized,
        /// The token is wrong.
        Unauthorized,
        /// The broker does not speak this client's protocol version.
        UnsupportedVersion,
        /// The user refused this client, or an attachment lies outside the chat's folders.
        Denied,
        /// The message, or a part of it, is past a limit.
        TooLarge,
        /// This client sends too fast or holds too many connections.
        RateLimited,
        /// The broker has no room for the message.
        QueueFull,
        /// The id was used before, for other content.
        IdConflict,
        /// The message's time to live ran out before delivery.
        Expired,
        /// The user discarded the message.
        Discarded,
        /// The channel was closed, revoked, renamed or given a new token.
        ChannelClosed,
        /// The chat's host will not take a machine-signed notification.
        Unsupported,
        /// The message was handed over, but nothing proves that the agent took it up.
        Uncertain,
    }
    local {
        /// No usable pipe was given, and the environment names none.
        NoCredential,
        /// Nobody listens on the pipe. Nothing was sent.
        Unreachable,
        /// The pipe belongs to another OS user. Nothing was sent, not even the token.
        Untrusted,
        /// The connection broke before the answer. The message may have been accepted.
        Disconnected,
        /// No answer came in time. The message may have been accepted.
        TimedOut,
        /// The caller interrupted a blocking call. The message may have been accepted.
        Interrupted,
        /// The client was closed. A message under way may have been accepted.
        Closed,
        /// What listens on the pipe is not a chatpipe broker.
        Protocol,
        /// An error of a newer broker, or a failure of the operating system.
        Other,
    }
}
