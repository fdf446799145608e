//! The protocol between the VS Code extension and its child, `chatpipe broker`.
//!
//! It is JSON-RPC 2.0, one object per line, on the child's standard input and output, and no pipe
//! can reach it. The extension ships with its broker, so this protocol may change in any release.
//! Text that came from a sender is already one clean line unless a field says otherwise, but it may
//! hold anything that a renderer would treat as markup.

mod failure;
mod state;

use serde::{Deserialize, Serialize};

pub use failure::{Failure, FailureKind};
pub use state::{
    Approval, AuditEntry, BrokerState, ChannelState, ChatId, ChatInfo, ChatKind, ClientState,
    HoldReason, MessageInfo, MessageKey, Prompt, PromptKind, ReviewReason, StoredChat,
};

use crate::{Limits, Token};

/// What the user asks of the broker. A failure is a JSON-RPC error whose `data` is a `Failure`.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(tag = "method", content = "params", rename_all = "camelCase")]
#[serde(rename_all_fields = "camelCase")]
#[allow(missing_docs, reason = "each variant's sentence explains its fields")]
pub enum Request {
    /// Returns a `ChatList` of the chats that can be opened, newest first. With `folders`, only
    /// the chats that work in one of them.
    ListChats { folders: Option<Vec<String>> },
    /// Returns a `Suggestion`: a generated name and token that the user may edit.
    Suggest {},
    /// Opens a chat and returns its `Credential`.
    Open(OpenOptions),
    /// Returns an open chat's `Credential`.
    Credential { chat: ChatId },
    /// Gives the channel another pipe name and a new token, and returns the `Credential`.
    Rename { chat: ChatId, name: String },
    /// Gives the channel another token, generated if absent, and returns the `Credential`.
    Rotate { chat: ChatId, token: Option<Token> },
    /// Stores or forgets the verifier that lets the same credential work after a restart.
    Pin { chat: ChatId, pinned: bool },
    /// Closes a channel for good, or stops offering a stored chat for reopening.
    Revoke { chat: ChatId },
    /// Holds or releases one chat's messages, or every chat's when `chat` is absent.
    Pause { chat: Option<ChatId>, paused: bool },
    /// Answers a prompt.
    Answer { chat: ChatId, prompt: u64, answer: Answer },
    /// Answers the `client` prompt for a client, whether or not it has been asked.
    Decide { chat: ChatId, client: String, answer: Answer },
    /// Forgets every decision about a client, so that its next message asks again.
    Withdraw { chat: ChatId, client: String },
    /// Lifts the holds that only the user can lift, for `messages` or else for all that are held.
    /// A message under review goes back to the outbox.
    DeliverNow { chat: ChatId, messages: Option<Vec<MessageKey>> },
    /// Drops held or reviewed messages. The chat need not be open.
    Discard { chat: ChatId, messages: Vec<MessageKey> },
    /// Returns a held, reviewed or recently delivered message's whole text as a string. The chat
    /// need not be open.
    View { chat: ChatId, message: MessageKey },
    /// Sends `text` as a notification from chatpipe itself.
    SendTest { chat: ChatId, text: String },
    /// Returns the `BrokerState`.
    State {},
    /// Returns the `StoredChat`s that no broker has open and that were open before or have
    /// leftovers. With `folders`, only the chats that work in one of them.
    StoredChats { folders: Option<Vec<String>> },
    /// Returns the newest `limit` `AuditEntry`s, oldest first. With `id`, only that message's.
    ReadAudit { id: Option<String>, limit: usize },
}

/// What the broker says unasked.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(tag = "method", content = "params", rename_all = "camelCase")]
pub enum Notification {
    /// The whole state, a moment after any change.
    State(BrokerState),
    /// New lines of the audit log.
    Audit {
        /// The lines, oldest first.
        entries: Vec<AuditEntry>,
    },
    /// A channel closed without the user asking for it.
    Closed {
        /// The chat that is no longer open.
        chat: ChatInfo,
        /// Why.
        failure: Failure,
    },
}

/// The user's choices when opening a chat.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", default)]
pub struct OpenOptions {
    /// The chat to open.
    pub chat: ChatId,
    /// The pipe's name. Absent is the pinned name, or else a generated one.
    pub name: Option<String>,
    /// The token, which may be empty. Absent is the pinned token, or else a generated one.
    pub token: Option<Token>,
    /// Keep the credential working after a restart. Without it an earlier pin is not used, but kept.
    pub pin: bool,
    /// Let the chat's own MCP servers and terminals reach it.
    pub callers: bool,
    /// Clients that are allowed without a prompt while the channel is open.
    pub allow: Vec<String>,
    /// Allow every client that holds the token, except those stored as Never.
    pub allow_all: bool,
    /// Clients that are allowed, and may steer, without a prompt.
    pub allow_steering: Vec<String>,
    /// Wake the chat even if it approves tools by itself.
    pub allow_auto_approve: bool,
    /// Deliver what an earlier run left, uncertain messages excepted.
    pub resume: bool,
    /// The channel's limits.
    pub limits: Limits,
}

/// The user's answer to a prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    /// Yes, until the channel closes or its credential changes.
    Allow,
    /// Yes, and store that for this chat. Only for a `client` prompt; elsewhere it means `allow`.
    Always,
    /// No, for now. A client's held messages go to review, and it is refused for ten minutes.
    NotNow,
    /// No, and store that for this chat. Only for a `client` prompt; elsewhere it means `notNow`.
    Never,
}

/// What a sender needs in order to reach a channel.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Credential {
    /// The pipe's name.
    pub name: String,
    /// The pipe's full address.
    pub pipe: String,
    /// The token. `null` when it was pinned in an earlier run, since only its verifier is stored.
    pub token: Option<Token>,
}

/// A generated name and token that nothing uses yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Suggestion {
    /// A pipe name.
    pub name: String,
    /// 32 random bytes as hex.
    pub token: Token,
}

/// The chats that can be opened.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct ChatList {
    /// The chats, newest first.
    pub chats: Vec<ChatInfo>,
    /// Why some kind of chat could not be listed.
    pub problems: Vec<Failure>,
}
