//! What the broker needs from a host of chats: a list, each chat's state, and one turn at a time.
//!
//! A backend has no policy. It never queues, retries or reconnects: when its connection ends it
//! drops the sender behind [`ChatLink::states`], and the channel attaches again with back-off.

mod agent_host;
mod cdp;
pub mod console;

use std::{path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use chatpipe_schema::{
    Mode,
    control::{ChatId, ChatInfo, ChatKind, Failure},
};
use tokio::sync::watch;

use crate::{installs::Locations, marker::Marker};

/// The backends that reach VS Code. Making them does no I/O.
pub fn vscode(locations: &Locations) -> Vec<Arc<dyn Backend>> {
    vec![
        Arc::new(agent_host::AgentHost::new(locations.clone())),
        Arc::new(cdp::Cdp::new(locations)),
    ]
}

/// One kind of chat host.
#[async_trait]
pub trait Backend: Send + Sync {
    /// The kind of chat that it reaches.
    fn kind(&self) -> ChatKind;

    /// Whether `chat` has the form of this backend's ids.
    fn owns(&self, chat: &ChatId) -> bool;

    /// The chats that can be opened. It fails if no host of this kind is found or none answers.
    async fn list(&self) -> Result<Vec<ChatInfo>, Failure>;

    /// Connects to a chat and keeps it loaded until the link is dropped.
    ///
    /// `UnknownChat` means that the chat's own host answered and no longer has it; twice running,
    /// it revokes an open channel. A host that is absent, starting or lists nothing is
    /// `Unreachable`. An archived chat attaches, with [`Standing::Archived`].
    async fn attach(&self, chat: &ChatId) -> Result<ChatLink, Failure>;

    /// Tries each step from this machine to the host, and stops after the first that fails.
    async fn diagnose(&self) -> Vec<Check>;
}

/// A live connection to one chat.
pub struct ChatLink {
    /// The chat's state, true from the first value on. It closes when the connection is lost.
    pub states: watch::Receiver<ChatState>,
    /// Hands turns to the chat.
    pub port: Arc<dyn ChatPort>,
}

/// Hands turns to one chat. The broker makes one call at a time and may drop its future.
///
/// Before a call returns, [`ChatLink::states`] already shows what led to the outcome, so that the
/// next turn is never judged against the state from before this one.
#[async_trait]
pub trait ChatPort: Send + Sync {
    /// Gives the chat one turn and returns once its fate is known, however long the agent takes.
    ///
    /// It first asks [`Turn::may_go`] about the freshest state there is.
    async fn hand_over(&self, turn: Turn) -> Outcome;

    /// Finds out what became of a turn that was in flight when a connection or broker ended.
    ///
    /// If the turn is still pending or starting in the host, this waits as `hand_over` would. No
    /// trace of the marker is `Uncertain`, never `NotSent`.
    async fn trace(&self, marker: &Marker) -> Outcome;
}

/// What a chat is doing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChatState {
    /// The title that the host shows.
    pub title: String,
    /// What its turns are doing.
    pub activity: Activity,
    /// Whether it still exists and takes messages.
    pub standing: Standing,
    /// Whether messages that are not ours wait in the host's queue.
    pub user_queue: bool,
    /// Whether a steer would join the running turn without touching one of the user's.
    pub steering_room: bool,
    /// Whether it approves tools by itself, or at a level that we do not know.
    pub auto_approve: bool,
    /// How many turns the user has started. Only a rise matters: it renews the wake budget. A
    /// turn with our marker, or one that the host or an agent started, is not the user's.
    pub user_turns: u64,
    /// How often it was rolled back to a checkpoint since this link was made. An earlier rollback
    /// counts too if a turn would make it final.
    pub rollbacks: u32,
    /// The folders that it works in.
    pub folders: Vec<PathBuf>,
    /// The id that its MCP servers and terminals are told, once known.
    pub caller_id: Option<String>,
}

/// What a chat's turns are doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activity {
    /// A turn started now would fail or lack the user's agent and tools.
    NotReady,
    /// No turn runs, and the last one ended well.
    #[default]
    Free,
    /// A turn runs.
    Busy,
    /// A turn waits for the user's answer or tool approval.
    NeedsInput,
    /// The user stopped the last turn.
    Stopped,
    /// The last turn failed.
    Failed,
}

/// Whether a chat still exists and takes messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Standing {
    /// It does.
    #[default]
    Active,
    /// It is archived.
    Archived,
    /// The host said that it was deleted.
    Deleted,
}

/// One or more messages, wrapped and ready for the chat.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Turn {
    /// What [`Marker::of_turn`] finds in `text`.
    pub marker: Marker,
    /// The whole text for the model. The host must parse it as plain text.
    pub text: String,
    /// The row's label, `<label>: <summary>`, as plain text. A host that renders Markdown gets it
    /// through [`crate::text::escape_markdown`].
    pub row: String,
    /// Whether it waits its turn or joins the running one.
    pub mode: Mode,
    /// Files, directories and images. Text attachments are already part of `text`.
    pub attachments: Vec<TurnAttachment>,
    /// The messages that it carries.
    pub messages: Vec<TurnMessage>,
    /// Whether the user said "deliver now", which lifts the holds for a stopped or failed turn.
    pub forced: bool,
    /// Whether the user accepted waking a chat that approves tools by itself.
    pub auto_approve_accepted: bool,
}

impl Turn {
    /// Whether a chat in `state` may be given this turn.
    pub fn may_go(&self, state: &ChatState) -> bool {
        let free = match (self.mode, state.activity) {
            (Mode::Steering, Activity::Busy) => state.steering_room,
            (Mode::Queued, Activity::Free) => true,
            (Mode::Queued, Activity::Stopped | Activity::Failed) => self.forced,
            _ => false,
        };
        free && state.standing == Standing::Active
            && !state.user_queue
            && (!state.auto_approve || self.auto_approve_accepted)
    }
}

/// Something that the host attaches to a turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TurnAttachment {
    /// A file inside the chat's folders, links resolved.
    File(PathBuf),
    /// A directory inside the chat's folders, links resolved.
    Directory(PathBuf),
    /// A picture.
    Image {
        /// Its media type.
        mime_type: String,
        /// Its bytes in standard base64.
        data: String,
    },
}

/// One message of a turn.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct TurnMessage {
    /// The id that its sender knows.
    pub id: String,
    /// The sender's name.
    pub client: String,
    /// Its label.
    pub label: String,
    /// Its cleaned text.
    pub text: String,
}

/// What became of a turn. Each reason is a short lowercase phrase for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The agent took it up: the model answered, or began to. Starting a turn is not enough.
    Delivered,
    /// It provably never reached the agent and nothing of it is left in the host, so it is safe to
    /// send again: the chat was no longer free, or Stop dropped the steer, or it was withdrawn.
    NotSent(String),
    /// The host will not take it as machine-signed, and nothing of it is left in the host.
    Refused(String),
    /// The turn failed or was stopped before the agent took it up, or it cannot be found.
    Uncertain(String),
    /// The connection ended first. The broker calls [`ChatPort::trace`] on the next link.
    Lost,
}

/// One step that `chatpipe doctor` tried.
#[derive(Clone, Debug)]
pub struct Check {
    /// What was tried, such as `agent host`.
    pub name: String,
    /// How long it took.
    pub elapsed: Duration,
    /// What was found, or why it failed. Neither holds a secret.
    pub result: Result<String, Failure>,
}

impl Check {
    /// Runs and times `step`, which yields a value and the words for it, and records it in `checks`.
    pub async fn run<T>(
        checks: &mut Vec<Check>,
        name: &str,
        step: impl Future<Output = Result<(T, String), Failure>>,
    ) -> Option<T> {
        let start = std::time::Instant::now();
        let (value, result) = match step.await {
            Ok((value, found)) => (Some(value), Ok(found)),
            Err(failure) => (None, Err(failure)),
        };
        checks.push(Check { name: name.to_owned(), elapsed: start.elapsed(), result });
        value
    }
}
