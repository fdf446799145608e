//! The few fields of AHP's states and events that chatpipe reads.
//!
//! `ahp-types` describes what we send. Reading with it would build a chat's whole history in
//! memory, and fail on each value that a newer host adds, so these types skip all they do not need.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use ahp_types::state::SessionStatus;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::approvals::Approvals;
use crate::{marker::Marker, text::Text};

/// Whatever the host sends unasked.
#[derive(Deserialize)]
pub struct Notification<'a> {
    pub method: Option<String>,
    #[serde(borrow)]
    pub params: Option<&'a RawValue>,
}

/// A change to one channel's state, or the refusal of one.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Envelope<'a> {
    pub channel: String,
    #[serde(borrow)]
    pub action: Fields<'a>,
    pub server_seq: u64,
    /// Absent when the host itself acted.
    pub origin: Option<Dispatcher>,
    pub rejection_reason: Option<Text>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Dispatcher {
    pub client_id: String,
    pub client_seq: i64,
}

/// An object whose fields are read only when they are asked for.
#[derive(Deserialize)]
pub struct Fields<'a>(#[serde(borrow)] BTreeMap<String, &'a RawValue>);

impl<'a> Fields<'a> {
    /// An absent field reads as `null`.
    pub fn get<T: Deserialize<'a>>(&self, name: &str) -> serde_json::Result<T> {
        serde_json::from_str(self.0.get(name).map_or("null", |raw| raw.get()))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }
}

#[derive(Deserialize)]
pub struct Subscribed<T> {
    pub snapshot: Snapshot<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot<T> {
    pub state: T,
    pub from_seq: u64,
}

#[derive(Deserialize)]
pub struct Root {
    pub agents: Vec<Provider>,
    #[serde(default)]
    pub config: Config,
}

/// A kind of agent, such as Copilot's. It has no models until somebody has signed in.
#[derive(Deserialize)]
pub struct Provider {
    pub provider: String,
    pub models: Vec<Model>,
}

#[derive(Deserialize)]
pub struct Model {
    pub id: String,
}

#[derive(Default, Deserialize)]
pub struct Config {
    #[serde(default)]
    pub values: Approvals,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionPage {
    pub items: Vec<Session>,
    pub next_cursor: Option<String>,
}

/// A session, from a listing or from a subscription. Each leaves some fields out.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Session {
    pub resource: String,
    pub provider: String,
    pub title: Text,
    pub status: Status,
    pub modified_at: Option<String>,
    pub working_directories: Vec<String>,
    pub chats: Option<Vec<ChatSummary>>,
    pub default_chat: Option<String>,
    pub config: Config,
    pub customizations: Vec<Customization>,
    #[serde(rename = "_meta")]
    pub meta: SessionMeta,
}

#[derive(Default, Deserialize)]
pub struct SessionMeta {
    /// Another program made the session. The host takes a message for it, and may lose it.
    #[serde(rename = "vscode.external", default)]
    pub external: bool,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub struct Status(u32);

impl Status {
    pub fn has(self, flag: SessionStatus) -> bool {
        SessionStatus::from_bits(self.0).contains(flag)
    }
}

/// A folder or plugin, with the custom agents and other things that it provides.
#[derive(Deserialize)]
pub struct Customization {
    #[serde(default)]
    pub id: String,
    #[serde(default)]
    pub children: Vec<CustomizationChild>,
}

#[derive(Deserialize)]
pub struct CustomizationChild {
    #[serde(rename = "type")]
    pub kind: String,
    pub uri: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ChatSummary {
    pub resource: String,
    pub title: Text,
    pub status: Option<Status>,
    pub modified_at: Option<String>,
    pub origin: Option<Origin>,
    pub interactivity: Interactivity,
    pub working_directories: Option<Vec<String>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Interactivity {
    #[default]
    Full,
    #[serde(other)]
    Limited,
}

/// Who made a chat or wrote a message.
#[derive(Deserialize)]
pub struct Origin {
    pub kind: OriginKind,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum OriginKind {
    User,
    SystemNotification,
    /// Of a chat: an agent made it, for a subagent.
    Tool,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Chat {
    #[serde(default)]
    pub title: Text,
    pub status: Status,
    pub origin: Option<Origin>,
    /// Set when it differs from the session's.
    pub provider: Option<String>,
    #[serde(default)]
    pub interactivity: Interactivity,
    pub working_directories: Option<Vec<String>>,
    #[serde(default)]
    pub config: Config,
    pub turns: Vec<Turn>,
    pub active_turn: Option<Turn>,
    pub steering_message: Option<Pending>,
    #[serde(default)]
    pub queued_messages: Vec<Pending>,
    pub draft: Option<Message>,
}

impl Chat {
    /// The newest caller id that is surely this chat's. A fork's history starts as a copy of
    /// another chat's, ids and all, and nothing marks where the copy ends.
    pub fn caller_id(&self) -> Option<&str> {
        let copied = self.origin.as_ref().is_some_and(|origin| origin.kind != OriginKind::User);
        let history = if copied { &[] } else { &self.turns[..] };
        history.iter().chain(&self.active_turn).rev().find_map(|it| it.usage.as_ref()?.caller_id())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    pub id: String,
    pub message: Message,
    #[serde(default)]
    pub response_parts: Vec<Part>,
    pub usage: Option<Usage>,
    /// Absent while it runs.
    pub state: Option<TurnState>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum TurnState {
    Complete,
    Cancelled,
    #[serde(other)]
    Failed,
}

#[derive(Deserialize)]
pub struct Part {
    pub kind: PartKind,
    /// Of an error: the host's queue stands still until another turn has run.
    #[serde(default)]
    pub resumable: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PartKind {
    #[serde(rename = "markdown", alias = "reasoning", alias = "toolCall", alias = "inputRequest")]
    FromModel,
    #[serde(other)]
    FromHost,
}

#[derive(Deserialize)]
pub struct Usage {
    #[serde(rename = "_meta")]
    meta: Option<UsageMeta>,
}

#[derive(Deserialize)]
struct UsageMeta {
    #[serde(rename = "vscode.modelCall")]
    model_call: Option<ModelCall>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ModelCall {
    sdk_session_id: Option<String>,
}

impl Usage {
    /// What the chat's MCP servers and terminals find in `COPILOT_AGENT_SESSION_ID`.
    pub fn caller_id(&self) -> Option<&str> {
        self.meta.as_ref()?.model_call.as_ref()?.sdk_session_id.as_deref()
    }
}

#[derive(Deserialize)]
pub struct Pending {
    pub id: String,
    pub message: Message,
}

#[derive(Deserialize)]
pub struct Message {
    #[serde(rename = "text")]
    pub opening: Opening,
    pub origin: Origin,
    pub agent: Option<Agent>,
    pub model: Option<Model>,
}

#[derive(Deserialize)]
pub struct Agent {
    pub uri: String,
}

impl Message {
    /// After a restart our turns come back with the user's origin, so the marker decides.
    pub fn is_users(&self) -> bool {
        self.origin.kind == OriginKind::User && self.opening.marker.is_none()
    }
}

/// All that is kept of a message's text.
#[derive(Deserialize)]
#[serde(from = "Text")]
pub struct Opening {
    pub marker: Option<Marker>,
    /// Recognises the message after a restart, which changes its id and may trim its text.
    pub fingerprint: u64,
}

impl From<Text> for Opening {
    fn from(Text(text): Text) -> Self {
        let mut hasher = DefaultHasher::new();
        text.trim_start().lines().next().map(str::trim_end).hash(&mut hasher);
        Self { marker: Marker::of_turn(&text), fingerprint: hasher.finish() }
    }
}
