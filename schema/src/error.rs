//! The errors that a sender can be given.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

/// Why a request failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct RpcError {
    /// The number of the error's kind.
    pub code: i32,
    /// What went wrong, in a short lowercase phrase.
    pub message: String,
    /// What a program needs in order to react.
    pub data: ErrorData,
}

/// What a program needs in order to react to an error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ErrorData {
    /// The name that goes with `code`. Later versions may add names.
    pub kind: String,
    /// What to do next, in a sentence for a person.
    pub hint: String,
    /// Whether the same request may succeed later.
    pub retryable: bool,
    /// How long to wait before trying again. Absent when the broker cannot tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
}

impl RpcError {
    /// An error that trying again will not mend.
    pub fn new(kind: ErrorKind, message: impl Into<String>, hint: impl Into<String>) -> Self {
        let data = ErrorData {
            kind: kind.name().to_owned(),
            hint: hint.into(),
            retryable: false,
            retry_after_ms: None,
        };
        Self { code: kind.code(), message: message.into(), data }
    }

    /// Marks the error as one that may pass once `delay` is over.
    #[must_use]
    pub fn retry_after(mut self, delay: Duration) -> Self {
        self.data.retryable = true;
        self.data.retry_after_ms = Some(delay.as_micros().div_ceil(1000) as u64);
        self
    }

    /// The kind that `code` stands for.
    pub fn kind(&self) -> ErrorKind {
        ErrorKind::from_code(self.code)
    }
}

impl fmt::Display for RpcError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}. {}", self.message, self.data.hint)
    }
}

impl std::error::Error for RpcError {}

macro_rules! error_kinds {
    ($(#[doc = $doc:literal] $name:ident = $code:literal,)*) => {
        /// The kinds of error on the wire.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum ErrorKind {
            $(#[doc = $doc] $name,)*
            /// A code that this version does not know.
            Other(i32),
        }

        impl ErrorKind {
            /// Every known kind with its meaning.
            pub const ALL: &[(Self, &str)] = &[$((Self::$name, $doc),)*];

            /// The kind with this JSON-RPC code.
            pub fn from_code(code: i32) -> Self {
                match code {
                    $($code => Self::$name,)*
                    other => Self::Other(other),
                }
            }

            /// The JSON-RPC code.
            pub fn code(self) -> i32 {
                match self {
                    $(Self::$name => $code,)*
                    Self::Other(code) => code,
                }
            }

            /// The name in `data.kind`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                    Self::Other(_) => "Other",
                }
            }
        }
    };
}

error_kinds! {
    /// The line is not UTF-8 JSON.
    ParseError = -32700,
    /// The line is not a JSON-RPC 2.0 request, or `initialize` was sent twice.
    InvalidRequest = -32600,
    /// The method is neither `initialize` nor `inject`.
    MethodNotFound = -32601,
    /// A field is missing, unknown or wrong. The message names it.
    InvalidParams = -32602,
    /// `initialize` must come first, and in time.
    NotInitialized = -32001,
    /// The token is wrong. The connection closes.
    Unauthorized = -32002,
    /// The broker does not speak the requested protocol version.
    UnsupportedVersion = -32003,
    /// The user refused this client.
    Denied = -32004,
    /// A line, a text or the list of attachments is past its limit.
    TooLarge = -32005,
    /// The client sends too fast or holds too many connections.
    RateLimited = -32006,
    /// There is no room for the message, in the outbox or on the disk.
    QueueFull = -32007,
    /// The `id` was used before, for other content.
    IdConflict = -32008,
    /// The message's `ttlSeconds` ran out before it could be delivered.
    Expired = -32009,
    /// The user discarded the message.
    Discarded = -32010,
    /// The channel was closed, revoked, renamed or given a new token.
    ChannelClosed = -32011,
    /// The chat's host will not take the message as a machine-signed notification.
    Unsupported = -32012,
    /// The message was handed over, but nothing proves that the agent took it up.
    Uncertain = -32013,
}
