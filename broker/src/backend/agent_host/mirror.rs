//! Keeps one chat's state up to date from the events of its host, its session and the chat itself.

use std::path::PathBuf;

use ahp_types::{ROOT_RESOURCE_URI, state::SessionStatus};
use serde_json::Result;
use url::Url;

use super::{
    approvals::Approvals,
    choices::{Choices, Memory},
    protocol::{
        Chat, Envelope, Fields, Interactivity, Message, Part, PartKind, Root, Session, SessionMeta,
        Status, Usage,
    },
    turns::{Ending, Turns},
};
use crate::{
    backend::{Activity, ChatState, Standing},
    text::Text,
};

/// The three snapshots that a mirror starts from, each with the number of its last action.
pub struct Snapshots {
    pub root: (Root, u64),
    pub session: (Session, u64),
    pub chat: (Chat, u64),
}

pub struct Mirror {
    pub turns: Turns,
    pub choices: Choices,
    pub deleted: bool,
    root: Level,
    session: Level,
    chat: Level,
    needs_input: bool,
}

/// What is known of one of the three channels. A chat inherits what it does not set.
#[derive(Default)]
struct Level {
    uri: String,
    from_seq: u64,
    title: String,
    archived: bool,
    /// Read-only, hidden or external.
    closed: bool,
    approvals: Approvals,
    folders: Option<Vec<String>>,
}

impl Mirror {
    /// `memory` names the chat.
    pub fn new(session_uri: String, mut memory: Memory, snapshots: Snapshots) -> Self {
        let Snapshots { root: (root, root_seq), session: (session, session_seq), chat } = snapshots;
        let (chat, chat_seq) = chat;
        let chat_uri = memory.chat.clone();
        memory.provider = chat.provider.clone().unwrap_or(session.provider);
        let turns = Turns::new(&chat, &memory.provider);
        memory.caller_id = chat.caller_id().map(str::to_owned).or(memory.caller_id);
        let history = chat.turns.iter().chain(&chat.active_turn).rev();
        let last_said = history.map(|turn| &turn.message).find(|message| message.is_users());
        let mut choices = Choices::new(memory, last_said, chat.draft.as_ref());
        choices.set_providers(root.agents);
        choices.set_customizations(session.customizations);
        Self {
            turns,
            choices,
            deleted: false,
            needs_input: chat.status.has(SessionStatus::InputNeeded),
            root: Level {
                uri: ROOT_RESOURCE_URI.to_owned(),
                from_seq: root_seq,
                approvals: root.config.values,
                ..Level::default()
            },
            session: Level {
                uri: session_uri,
                from_seq: session_seq,
                title: session.title.0,
                archived: session.status.has(SessionStatus::IsArchived),
                closed: session.meta.external,
                approvals: session.config.values,
                folders: Some(session.working_directories),
            },
            chat: Level {
                uri: chat_uri,
                from_seq: chat_seq,
                title: chat.title.0,
                archived: chat.status.has(SessionStatus::IsArchived),
                closed: chat.interactivity != Interactivity::Full,
                approvals: chat.config.values,
                folders: chat.working_directories,
            },
        }
    }

    pub fn chat_uri(&self) -> &str {
        &self.chat.uri
    }

    /// Whether the chat takes no messages for a reason other than being archived.
    pub fn is_read_only(&self) -> bool {
        self.session.closed || (self.chat.closed && !self.session.archived && !self.chat.archived)
    }

    pub fn state(&self) -> ChatState {
        let Self { turns, choices, root, session, chat, .. } = self;
        let our_steer_waits = turns.steering.as_ref().is_some_and(|steer| steer.marker.is_some());
        let activity = match turns.ending {
            _ if turns.active.is_some() && self.needs_input => Activity::NeedsInput,
            _ if turns.active.is_some() || our_steer_waits => Activity::Busy,
            _ if !choices.ready() => Activity::NotReady,
            Ending::Complete => Activity::Free,
            Ending::Stopped => Activity::Stopped,
            Ending::Failed | Ending::Stuck => Activity::Failed,
        };
        let standing = if self.deleted {
            Standing::Deleted
        } else if [session, chat].iter().any(|level| level.archived || level.closed) {
            Standing::Archived
        } else {
            Standing::Active
        };
        let approvals = [&root.approvals, &session.approvals, &chat.approvals];
        let folders = chat.folders.as_ref().or(session.folders.as_ref());
        ChatState {
            title: crate::text::one_line(title(&chat.title, &session.title)),
            activity,
            standing,
            user_queue: turns.others_wait(),
            steering_room: turns.active.is_some() && turns.steering.is_none(),
            auto_approve: Approvals::any(approvals, &choices.memory.provider),
            user_turns: turns.user_turns,
            rollbacks: turns.rollbacks,
            folders: folders.into_iter().flatten().filter_map(|uri| local_path(uri)).collect(),
            caller_id: choices.memory.caller_id.clone(),
        }
    }

    /// Applies `root/sessionRemoved`, and returns whether it concerns this chat.
    pub fn session_removed(&mut self, session: &str) -> bool {
        self.deleted |= session == self.session.uri;
        self.deleted
    }

    /// Applies an action that the host accepted, and returns whether anything may have changed.
    pub fn apply(&mut self, envelope: &Envelope<'_>) -> Result<bool> {
        let Envelope { channel, action, server_seq, origin, .. } = envelope;
        let levels = [&mut self.chat, &mut self.session, &mut self.root];
        let is_news = |level: &&mut Level| level.uri == *channel && level.from_seq < *server_seq;
        let Some(level) = levels.into_iter().find(is_news) else { return Ok(false) };
        let kind: String = action.get("type")?;
        match kind.split_once('/').unwrap_or_default() {
            (_, "configChanged") => {
                let replace = action.get::<Option<bool>>("replace")?.unwrap_or_default();
                level.approvals.change(action.get("config")?, replace);
            }
            (_, "isArchivedChanged") => level.archived = action.get("isArchived")?,
            (_, "titleChanged") => level.title = action.get::<Text>("title")?.0,
            (_, "workingDirectorySet") => level.swap_folder(None, action.get("directory")?),
            (_, "workingDirectoryRemoved") => level.swap_folder(action.get("directory")?, None),
            (_, "workingDirectoryReplaced") => {
                level.swap_folder(action.get("directory")?, action.get("replacement")?);
            }
            ("root", "agentsChanged") => self.choices.set_providers(action.get("agents")?),
            ("session", name) => return self.apply_to_session(name, action),
            ("chat", name) => return self.apply_to_chat(name, action, origin.is_none()),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn apply_to_session(&mut self, name: &str, action: &Fields<'_>) -> Result<bool> {
        let about_this_chat = || Ok(action.get::<String>("chat")? == self.chat.uri);
        match name {
            "chatUpdated" if about_this_chat()? => self.update_summary(&action.get("changes")?)?,
            "chatRemoved" if about_this_chat()? => self.deleted = true,
            "metaChanged" => {
                let meta: Option<SessionMeta> = action.get("_meta")?;
                self.session.closed = meta.is_some_and(|meta| meta.external);
            }
            "customizationsChanged" => {
                self.choices.set_customizations(action.get("customizations")?);
            }
            "customizationUpdated" => {
                self.choices.update_customization(action.get("customization")?)
            }
            "customizationRemoved" => {
                self.choices.remove_customization(&action.get::<String>("id")?)
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn update_summary(&mut self, changes: &Fields<'_>) -> Result<()> {
        if let Some(status) = changes.get::<Option<Status>>("status")? {
            self.needs_input = status.has(SessionStatus::InputNeeded);
        }
        if let Some(Text(title)) = changes.get("title")? {
            self.chat.title = title;
        }
        if let Some(interactivity) = changes.get::<Option<Interactivity>>("interactivity")? {
            self.chat.closed = interactivity != Interactivity::Full;
        }
        if changes.has("workingDirectories") {
            self.chat.folders = changes.get("workingDirectories")?;
        }
        Ok(())
    }

    fn apply_to_chat(&mut self, name: &str, action: &Fields<'_>, by_host: bool) -> Result<bool> {
        let turn = || action.get::<String>("turnId");
        match name {
            "delta" | "reasoning" | "toolCallStart" => return Ok(self.turns.model_spoke(&turn()?)),
            "responsePart" => {
                let from_model = action.get::<Part>("part")?.kind == PartKind::FromModel;
                return Ok(from_model && self.turns.model_spoke(&turn()?));
            }
            "usage" => {
                self.turns.model_called(&turn()?);
                if let Some(caller_id) = action.get::<Usage>("usage")?.caller_id() {
                    self.choices.memory.caller_id = Some(caller_id.to_owned());
                }
            }
            "turnStarted" => {
                let message: Message = action.get("message")?;
                let pending_id: Option<String> = action.get("queuedMessageId")?;
                if message.is_users() {
                    self.choices.user_spoke(&message);
                }
                self.turns.start(turn()?, &message, pending_id.as_deref());
            }
            "turnResume" if self.turns.active.is_none() => self.turns.active = Some(turn()?),
            "turnComplete" => self.turns.end(&turn()?, Ending::Complete),
            "turnCancelled" => self.turns.end(&turn()?, Ending::Stopped),
            "error" => {
                self.turns.end(&turn()?, Ending::failed(action.get::<Part>("part")?.resumable))
            }
            "truncated" => self.turns.roll_back(),
            "pendingMessageSet" => {
                let message = action.get("message")?;
                self.turns.set_pending(action.get("kind")?, action.get("id")?, &message);
            }
            "pendingMessageRemoved" => {
                self.turns.remove_pending(&action.get::<String>("id")?, by_host)
            }
            "draftChanged" => {
                self.choices.set_draft(action.get::<Option<Message>>("draft")?.as_ref())
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

impl Level {
    fn swap_folder(&mut self, old: Option<String>, new: Option<String>) {
        if self.folders.is_some() || new.is_some() {
            let folders = self.folders.get_or_insert_default();
            folders.retain(|folder| Some(folder) != old.as_ref());
            folders.extend(new.filter(|new| !folders.contains(new)));
        }
    }
}

/// A session's only chat has no title of its own.
pub fn title<'a>(chat: &'a str, session: &'a str) -> &'a str {
    if chat.is_empty() { session } else { chat }
}

/// The path that a `file:` URI names.
pub fn local_path(uri: &str) -> Option<PathBuf> {
    Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}
