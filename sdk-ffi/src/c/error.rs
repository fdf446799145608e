//! Statuses, the details behind them, and the guard that every entry point runs in.

use std::{
    cell::RefCell,
    ffi::{CString, c_char},
    panic::{self, AssertUnwindSafe},
};

use chatpipe::{Error, ErrorKind, Result};

use crate::sender::bug;

/// How a call ended. Negative numbers are the wire's error codes. No number is ever reused.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum chatpipe_status {
    /// The call succeeded.
    CHATPIPE_OK = 0,
    /// The broker could not read the line.
    CHATPIPE_PARSE_ERROR = -32700,
    /// The broker did not take the line for a request.
    CHATPIPE_INVALID_REQUEST = -32600,
    /// The broker does not know the method.
    CHATPIPE_METHOD_NOT_FOUND = -32601,
    /// An argument is wrong. The message names it.
    CHATPIPE_INVALID_PARAMS = -32602,
    /// The handshake did not reach the broker in time.
    CHATPIPE_NOT_INITIALIZED = -32001,
    /// The token is wrong.
    CHATPIPE_UNAUTHORIZED = -32002,
    /// The broker does not speak this client's protocol version.
    CHATPIPE_UNSUPPORTED_VERSION = -32003,
    /// The user refused this client, or an attachment lies outside the chat's folders.
    CHATPIPE_DENIED = -32004,
    /// The message, or a part of it, is past a limit.
    CHATPIPE_TOO_LARGE = -32005,
    /// This client sends too fast or holds too many connections.
    CHATPIPE_RATE_LIMITED = -32006,
    /// The broker has no room for the message.
    CHATPIPE_QUEUE_FULL = -32007,
    /// The id was used before, for other content.
    CHATPIPE_ID_CONFLICT = -32008,
    /// The message's time to live ran out before delivery.
    CHATPIPE_EXPIRED = -32009,
    /// The user discarded the message.
    CHATPIPE_DISCARDED = -32010,
    /// The channel was closed, revoked, renamed or given a new token.
    CHATPIPE_CHANNEL_CLOSED = -32011,
    /// The chat's host will not take a machine-signed notification.
    CHATPIPE_UNSUPPORTED = -32012,
    /// The message was handed over, but nothing proves that the agent took it up.
    CHATPIPE_UNCERTAIN = -32013,
    /// No usable pipe was given, and the environment names none.
    CHATPIPE_NO_CREDENTIAL = 1,
    /// Nobody listens on the pipe. Nothing was sent.
    CHATPIPE_UNREACHABLE = 2,
    /// The pipe belongs to another OS user. Nothing was sent, not even the token.
    CHATPIPE_UNTRUSTED = 3,
    /// The connection broke before the answer. The message may have been accepted.
    CHATPIPE_DISCONNECTED = 4,
    /// No answer came in time. The message may have been accepted.
    CHATPIPE_TIMED_OUT = 5,
    /// The call was cancelled. The message may have been accepted.
    CHATPIPE_INTERRUPTED = 6,
    /// The client was closed. A message under way may have been accepted.
    CHATPIPE_CLOSED = 7,
    /// What listens on the pipe is not a chatpipe broker.
    CHATPIPE_PROTOCOL = 8,
    /// An error of a newer broker, or a failure of the operating system.
    CHATPIPE_OTHER = 9,
}

impl From<ErrorKind> for chatpipe_status {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::ParseError => Self::CHATPIPE_PARSE_ERROR,
            ErrorKind::InvalidRequest => Self::CHATPIPE_INVALID_REQUEST,
            ErrorKind::MethodNotFound => Self::CHATPIPE_METHOD_NOT_FOUND,
            ErrorKind::InvalidParams => Self::CHATPIPE_INVALID_PARAMS,
            ErrorKind::NotInitialized => Self::CHATPIPE_NOT_INITIALIZED,
            ErrorKind::Unauthorized => Self::CHATPIPE_UNAUTHORIZED,
            ErrorKind::UnsupportedVersion => Self::CHATPIPE_UNSUPPORTED_VERSION,
            ErrorKind::Denied => Self::CHATPIPE_DENIED,
            ErrorKind::TooLarge => Self::CHATPIPE_TOO_LARGE,
            ErrorKind::RateLimited => Self::CHATPIPE_RATE_LIMITED,
            ErrorKind::QueueFull => Self::CHATPIPE_QUEUE_FULL,
            ErrorKind::IdConflict => Self::CHATPIPE_ID_CONFLICT,
            ErrorKind::Expired => Self::CHATPIPE_EXPIRED,
            ErrorKind::Discarded => Self::CHATPIPE_DISCARDED,
            ErrorKind::ChannelClosed => Self::CHATPIPE_CHANNEL_CLOSED,
            ErrorKind::Unsupported => Self::CHATPIPE_UNSUPPORTED,
            ErrorKind::Uncertain => Self::CHATPIPE_UNCERTAIN,
            ErrorKind::NoCredential => Self::CHATPIPE_NO_CREDENTIAL,
            ErrorKind::Unreachable => Self::CHATPIPE_UNREACHABLE,
            ErrorKind::Untrusted => Self::CHATPIPE_UNTRUSTED,
            ErrorKind::Disconnected => Self::CHATPIPE_DISCONNECTED,
            ErrorKind::TimedOut => Self::CHATPIPE_TIMED_OUT,
            ErrorKind::Interrupted => Self::CHATPIPE_INTERRUPTED,
            ErrorKind::Closed => Self::CHATPIPE_CLOSED,
            ErrorKind::Protocol => Self::CHATPIPE_PROTOCOL,
            ErrorKind::Other => Self::CHATPIPE_OTHER,
        }
    }
}

/// Why a call failed, and what to do about it. No string in it is NULL or holds the token.
#[repr(C)]
pub struct chatpipe_error {
    /// The case to act on.
    pub status: chatpipe_status,
    /// Whether the same call may succeed later.
    pub retryable: bool,
    /// How many milliseconds to wait before trying again, or -1 if the broker cannot tell.
    pub retry_after_ms: i64,
    /// The status's name as every SDK spells it, such as "RateLimited".
    pub kind: *const c_char,
    /// What went wrong, in a short lowercase phrase.
    pub message: *const c_char,
    /// What to do next, in a sentence for a person.
    pub hint: *const c_char,
}

/// An error with the strings that it points into.
pub struct OwnedError {
    pub error: chatpipe_error,
    _strings: [CString; 3],
}

impl From<Error> for OwnedError {
    fn from(source: Error) -> Self {
        let strings = [source.kind().name(), source.message(), source.hint()]
            .map(|text| CString::new(text.replace('\0', r"\0")).unwrap_or_default());
        let [kind, message, hint] = strings.each_ref().map(|text| text.as_ptr());
        let error = chatpipe_error {
            status: source.kind().into(),
            retryable: source.retryable(),
            retry_after_ms: source.retry_after().map_or(-1, |delay| delay.as_millis() as i64),
            kind,
            message,
            hint,
        };
        Self { error, _strings: strings }
    }
}

thread_local! {
    static LAST_ERROR: RefCell<Option<OwnedError>> = const { RefCell::new(None) };
}

/// The calling thread's latest failure, valid until its next one. Never NULL: before any failure,
/// its status is CHATPIPE_OK and its strings are empty.
#[unsafe(no_mangle)]
pub extern "C" fn chatpipe_last_error() -> *const chatpipe_error {
    const NONE: &chatpipe_error = &chatpipe_error {
        status: chatpipe_status::CHATPIPE_OK,
        retryable: false,
        retry_after_ms: -1,
        kind: c"".as_ptr(),
        message: c"".as_ptr(),
        hint: c"".as_ptr(),
    };
    let last = LAST_ERROR.try_with(|last| last.borrow().as_ref().map(|last| &raw const last.error));
    last.ok().flatten().unwrap_or(NONE)
}

/// Runs an entry point's body and turns its error or panic into a status.
pub fn guard(body: impl FnOnce() -> Result<()>) -> chatpipe_status {
    match panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| Err(bug())) {
        Ok(()) => chatpipe_status::CHATPIPE_OK,
        Err(error) => {
            let status = error.kind().into();
            // An `atexit` handler runs after the thread's storage is gone.
            let _ = LAST_ERROR.try_with(|last| last.replace(Some(error.into())));
            status
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status() {
        assert_eq!(guard(|| panic!("on purpose")), chatpipe_status::CHATPIPE_OTHER);
    }
}
