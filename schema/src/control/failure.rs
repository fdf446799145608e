//! Why something that the user asked for did not happen.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why something that the user asked for did not happen, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Failure {
    /// The case, for choosing an action.
    pub kind: FailureKind,
    /// What went wrong, in a short lowercase phrase.
    pub message: String,
    /// What to do next, in a sentence.
    pub hint: String,
}

/// The cases of failure that call for different actions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum FailureKind {
    /// No VS Code was found, or it does not answer.
    Unreachable,
    /// This VS Code is too old, or has changed in a way that chatpipe does not know.
    UnsupportedHost,
    /// A Local chat needs the debug port, and none is named.
    DebugPortOff,
    /// The debug port is named, but VS Code has not been restarted since.
    RestartNeeded,
    /// VS Code has no such chat.
    UnknownChat,
    /// The chat is read-only, archived or external.
    NotOpenable,
    /// Another broker has the chat open.
    ChatTaken,
    /// Another channel has the name.
    NameTaken,
    /// The chat is not open.
    NotOpen,
    /// The request itself is wrong.
    InvalidInput,
    /// The store is full, corrupt or from a newer release.
    Store,
    /// The operating system refused something.
    System,
}

impl Failure {
    /// A failure with its remedy.
    pub fn new(kind: FailureKind, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: hint.into() }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}. {}", self.message, self.hint)
    }
}

impl std::error::Error for Failure {}
