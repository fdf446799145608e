//! What the broker shows to the user. Times are milliseconds since 1970.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Failure;

/// Names one chat. It contains the chat's UUID and stays the same across restarts.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct ChatId(pub String);

impl fmt::Display for ChatId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Names one message within a chat. Unlike a message's `id`, it does not depend on the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct MessageKey(pub i64);

/// Where a chat runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum ChatKind {
    /// In VS Code's agent host.
    AgentHost,
    /// In a VS Code window, as a classic Local chat.
    Local,
    /// In the terminal.
    Console,
}

/// A chat that the user can pick.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ChatInfo {
    /// What `open` takes.
    pub id: ChatId,
    /// The title that VS Code shows.
    pub title: String,
    /// Where the chat runs.
    pub kind: ChatKind,
    /// Whether a turn is running.
    pub busy: bool,
    /// When the chat last changed, if known.
    pub last_activity: Option<i64>,
    /// The paths of the folders that the chat works in.
    pub folders: Vec<String>,
}

/// Everything that is open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct BrokerState {
    /// Whether every channel is paused.
    pub paused: bool,
    /// The open channels.
    pub channels: Vec<ChannelState>,
}

/// One open chat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ChannelState {
    /// The chat.
    pub chat: ChatInfo,
    /// The pipe's name.
    pub name: String,
    /// Whether the credential will work after a restart.
    pub pinned: bool,
    /// Whether the chat's own MCP servers and terminals may reach it.
    pub callers: bool,
    /// Whether this channel itself is paused.
    pub paused: bool,
    /// Why a message from an allowed client would be held now. `null` if it would go at once.
    pub hold: Option<HoldReason>,
    /// What is wrong with the host, the store or the audit log, if anything.
    pub problem: Option<Failure>,
    /// The clients that are connected, have messages, or have been decided on.
    pub clients: Vec<ClientState>,
    /// The questions that the user has not answered, oldest first.
    pub prompts: Vec<Prompt>,
    /// The messages that wait for delivery, oldest first.
    pub held: Vec<MessageInfo>,
    /// The messages that will not go unless the user says so, oldest first.
    pub review: Vec<MessageInfo>,
    /// The last delivered messages, oldest first. They are kept in memory only.
    pub delivered: Vec<MessageInfo>,
}

/// A chat that is not open, and what is stored for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct StoredChat {
    /// The chat, as it was last seen.
    pub chat: ChatInfo,
    /// Whether its channel was still open when its broker ended.
    pub was_open: bool,
    /// Whether opening it with `pin` restores the same credential.
    pub pinned: bool,
    /// Whether its own MCP servers and terminals could reach it.
    pub callers: bool,
    /// The messages that were never delivered, oldest first.
    pub leftovers: Vec<MessageInfo>,
}

/// A program that sends to a channel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct ClientState {
    /// The name it claims, exactly as sent: it may span lines. `withdraw` takes this.
    pub name: String,
    /// The name as one clean line.
    pub display: String,
    /// What the user decided.
    pub approval: Approval,
    /// Whether it may steer.
    pub steering: bool,
    /// How many connections it has.
    pub connections: usize,
}

/// What the user decided about a client.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Approval {
    /// Nothing yet.
    #[default]
    Undecided,
    /// Allowed for now.
    Allowed,
    /// Allowed, and that is stored.
    Always,
    /// Refused for now.
    NotNow,
    /// Refused, and that is stored.
    Never,
}

/// A question for the user.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Prompt {
    /// What `answer` takes. It is never reused while the broker runs.
    pub id: u64,
    /// What is asked.
    pub kind: PromptKind,
    /// The name that the client claims. Empty for `autoApprove`.
    pub client: String,
    /// The client's process as the operating system reports it. Empty if unknown.
    pub process: String,
    /// The start of the message that raised the question.
    pub preview: String,
}

/// The questions that the broker asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum PromptKind {
    /// May this client send to the chat?
    Client,
    /// May this client join a running turn?
    Steering,
    /// May the chat be woken although it approves tools by itself?
    AutoApprove,
}

/// A message, without its text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct MessageInfo {
    /// What `view`, `discard` and `deliverNow` take.
    pub key: MessageKey,
    /// The id that its sender knows.
    pub id: String,
    /// The sender's name.
    pub client: String,
    /// Its label.
    pub label: String,
    /// Its first line, in at most 80 characters.
    pub summary: String,
    /// Its size with attachments.
    pub bytes: usize,
    /// When it was accepted.
    pub time: i64,
    /// Why it is held. `null` unless it is in `held`.
    pub hold: Option<HoldReason>,
    /// Why it is under review. `null` unless it is in `review` or `leftovers`.
    pub review: Option<ReviewReason>,
}

/// Why a message is not being delivered yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum HoldReason {
    /// The user has not approved its client.
    Approval,
    /// The chat approves tools by itself, and the user has not accepted that.
    AutoApprove,
    /// The user paused the channel, or all channels.
    Paused,
    /// The chat was rolled back to a checkpoint, or moved to other folders.
    Rewound,
    /// The chat is archived.
    Archived,
    /// VS Code does not answer.
    Unreachable,
    /// VS Code is starting, or nobody has signed in yet.
    NotReady,
    /// The chat waits for the user's input or tool approval.
    NeedsInput,
    /// A turn is running.
    Busy,
    /// The user's own messages are queued.
    UserQueue,
    /// The user stopped the last turn.
    Stopped,
    /// The last turn failed.
    Failed,
    /// The wake budget is spent.
    WakeBudget,
    /// The store cannot be written.
    Store,
    /// It is being handed over.
    Sending,
}

/// Why a message will not go unless the user says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum ReviewReason {
    /// An earlier run accepted it and never handed it over.
    Leftover,
    /// It was handed over, but nothing proves that the agent took it up.
    Uncertain,
    /// The credential that sent it was revoked, renamed or rotated.
    Revoked,
    /// The user refused its client.
    Denied,
    /// The host would not take it as a machine-signed notification.
    Refused,
    /// An attached path no longer lies inside the chat's folders.
    Attachment,
}

impl ReviewReason {
    /// The reason as a short lowercase phrase.
    pub fn explain(self) -> &'static str {
        match self {
            Self::Leftover => "left by an earlier run",
            Self::Uncertain => "it may or may not have arrived",
            Self::Revoked => "its credential was revoked",
            Self::Denied => "its client was refused",
            Self::Refused => "the host would not take it",
            Self::Attachment => "an attachment has left the chat's folders",
        }
    }
}

/// One decision or outcome.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct AuditEntry {
    /// When it happened.
    pub time: i64,
    /// What happened, as one word such as `accepted`, `delivered` or `refused`.
    pub event: String,
    /// The channel's name.
    pub channel: String,
    /// The client's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    /// The message's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The message's label.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The message's size.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<usize>,
    /// The message's first line, in at most 80 characters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// The reason, or what else there is to say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}
