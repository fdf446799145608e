//! The broker as its user drives it: every operation of the control protocol.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use chatpipe_schema::control::{
    BrokerState, ChatId, ChatInfo, ChatList, Credential, Failure, FailureKind, Notification,
    OpenOptions, Request, StoredChat, Suggestion,
};
use serde_json::{Value, json};
use tokio::sync::{broadcast, watch};

use crate::{
    audit,
    backend::{Backend, Standing},
    channel::{self, Channel, Identity, Parts},
    hub::Hub,
    shelf::Shelf,
    store::Profile,
    text,
};

/// How long closing waits for a hand-over. One that takes longer is traced by the next broker.
const CLOSING_TIME: Duration = Duration::from_secs(2);

/// A set of open chats. It must be used inside a tokio runtime. Dropping it closes them.
pub struct Broker {
    backends: Vec<Arc<dyn Backend>>,
    state_dir: PathBuf,
    shelf: Shelf,
    hub: Arc<Hub>,
    channels: Mutex<BTreeMap<ChatId, Arc<Channel>>>,
}

impl Broker {
    /// A broker with nothing open. It touches `state_dir` only once it has something to keep.
    pub fn new(state_dir: &Path, backends: Vec<Arc<dyn Backend>>) -> Self {
        Self {
            backends,
            state_dir: state_dir.to_owned(),
            shelf: Shelf::new(state_dir),
            hub: Arc::new(Hub::new(state_dir)),
            channels: Mutex::default(),
        }
    }

    /// Carries out `request` and returns what its documentation says, or else `null`.
    pub async fn call(&self, request: Request) -> Result<Value, Failure> {
        let done = |result: Result<(), Failure>| result.map(|()| Value::Null);
        match request {
            Request::ListChats { folders } => {
                let mut list = self.list_chats().await;
                list.chats.retain(|chat| works_in(chat, folders.as_deref()));
                Ok(json!(list))
            }
            Request::Suggest {} => {
                let Credential { name, token, .. } = Identity::new(None, None)?.credential();
                Ok(json!(Suggestion { name, token: token.unwrap_or_default() }))
            }
            Request::Open(options) => Ok(json!(self.open(options).await?)),
            Request::Credential { chat } => Ok(json!(self.channel(&chat)?.credential()?)),
            Request::Rename { chat, name } => {
                Ok(json!(self.channel(&chat)?.change_credential(Some(&name), None)?))
            }
            Request::Rotate { chat, token } => {
                Ok(json!(self.channel(&chat)?.change_credential(None, token)?))
            }
            Request::Pin { chat, pinned } => done(self.channel(&chat)?.pin(pinned)),
            Request::Revoke { chat } => {
                let revoked = match self.channel(&chat) {
                    Ok(channel) => channel.revoke("by the user"),
                    Err(_) => self.shelf.revoke(&chat),
                };
                let_tasks_end().await;
                done(revoked)
            }
            Request::Pause { chat: Some(chat), paused } => done(self.channel(&chat)?.pause(paused)),
            Request::Pause { chat: None, paused } => {
                self.hub.set_paused(paused);
                self.channels().values().for_each(|channel| channel.pause_all(paused));
                Ok(Value::Null)
            }
            Request::Answer { chat, prompt, answer } => {
                done(self.channel(&chat)?.answer(prompt, answer))
            }
            Request::Decide { chat, client, answer } => {
                done(self.channel(&chat)?.decide(&client, answer))
            }
            Request::Withdraw { chat, client } => done(self.channel(&chat)?.withdraw(&client)),
            Request::DeliverNow { chat, messages } => {
                done(self.channel(&chat)?.deliver_now(messages.as_deref()))
            }
            Request::Discard { chat, messages } => done(match self.channel(&chat) {
                Ok(channel) => channel.discard(&messages),
                Err(_) => self.shelf.discard(&chat, &messages).map(|it| self.hub.publish("", it)),
            }),
            Request::View { chat, message } => {
                let text = match self.channel(&chat) {
                    Ok(channel) => channel.view(message)?,
                    Err(_) => self.shelf.view(&chat, message)?,
                };
                text.map(Value::String).ok_or_else(|| {
                    let hint = "Only held messages and the last delivered ones keep their text.";
                    Failure::new(FailureKind::InvalidInput, "that message is gone", hint)
                })
            }
            Request::SendTest { chat, text } => done(self.channel(&chat)?.send_test(text)),
            Request::State {} => Ok(json!(self.state())),
            Request::StoredChats { folders } => {
                let mut stored = self.shelf.stored_chats().await;
                stored.retain(|StoredChat { chat, .. }| {
                    self.backend(&chat.id).is_some() && works_in(chat, folders.as_deref())
                });
                Ok(json!(stored))
            }
            Request::ReadAudit { id, limit } => {
                Ok(json!(audit::read(&self.state_dir, id.as_deref(), limit)?))
            }
        }
    }

    /// The chats of every backend, newest first.
    pub async fn list_chats(&self) -> ChatList {
        let mut list = ChatList::default();
        for listed in futures_util::future::join_all(self.backends.iter().map(|it| it.list())).await
        {
            match listed {
                Ok(chats) => list.chats.extend(chats),
                Err(failure) => list.problems.push(failure),
            }
        }
        list.chats.iter_mut().for_each(|chat| chat.title = text::one_line(&chat.title));
        list.chats.sort_by_key(|chat| std::cmp::Reverse(chat.last_activity));
        list
    }

    /// Gives a chat a channel.
    pub async fn open(&self, options: OpenOptions) -> Result<Credential, Failure> {
        check_limits(&options)?;
        let id = &options.chat;
        let backend = self.backend(id).ok_or_else(|| unknown_chat(&id.0))?.clone();
        let ownership = Shelf::claim(id)?;
        let link = backend.attach(id).await?;
        let state = link.states.borrow().clone();
        if state.standing != Standing::Active {
            let hint = "Restore it in VS Code, or open another chat.";
            return Err(Failure::new(FailureKind::NotOpenable, "the chat is archived", hint));
        }
        let store = self.shelf.open(id, &ownership)?;
        let earlier = store.profile().map_err(|error| error.failure(store.path()))?;
        let (mut pin, decisions) = earlier.map(|it| (it.pin, it.decisions)).unwrap_or_default();

        let name = options.name.as_deref();
        let reusable_pin = pin.as_ref().filter(|_| options.pin && options.token.is_none());
        let identity = match reusable_pin.and_then(|pin| Identity::from_pin(pin, name)) {
            Some(identity) => identity,
            None => Identity::new(name, options.token.clone())?,
        };
        if options.pin {
            pin = Some(identity.pin()?);
        }
        let chat = ChatInfo {
            id: id.clone(),
            title: text::one_line(&state.title),
            kind: backend.kind(),
            busy: false,
            last_activity: Some(crate::message::now()),
            folders: state.folders.iter().map(|it| it.to_string_lossy().into_owned()).collect(),
        };
        let profile = Profile { chat, open: true, callers: options.callers, pin, decisions };
        let credential = identity.credential();
        let parts = Parts { backend, link, ownership, store, profile, identity };
        let channel = Channel::open(self.hub.clone(), parts, &options)?;
        self.channels().insert(id.clone(), channel);
        Ok(credential)
    }

    /// Whether `chat` has the form of an id that [`Self::open`] takes.
    pub fn is_chat_id(&self, chat: &ChatId) -> bool {
        self.backend(chat).is_some()
    }

    /// Everything that is open.
    pub fn state(&self) -> BrokerState {
        let channels = self.channels().values().filter_map(|channel| channel.state()).collect();
        BrokerState { paused: self.hub.is_paused(), channels }
    }

    /// Wakes whenever [`Self::state`] may have changed.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.hub.changed.subscribe()
    }

    /// New audit entries, and channels that close by themselves.
    pub fn notifications(&self) -> broadcast::Receiver<Notification> {
        self.hub.notifications.subscribe()
    }

    /// Closes every channel, after a moment for hand-overs to finish. Held messages stay stored.
    pub async fn close(&self) {
        let mut changes = self.changes();
        let settling = async {
            while self.channels().values().any(|channel| channel.is_handing_over()) {
                _ = changes.changed().await;
            }
        };
        _ = tokio::time::timeout(CLOSING_TIME, settling).await;
        self.channels().values().for_each(|channel| channel.close());
        let_tasks_end().await;
    }

    fn backend(&self, chat: &ChatId) -> Option<&Arc<dyn Backend>> {
        self.backends.iter().find(|backend| backend.owns(chat))
    }

    fn channel(&self, chat: &ChatId) -> Result<Arc<Channel>, Failure> {
        self.channels().get(chat).cloned().ok_or_else(channel::not_open)
    }

    fn channels(&self) -> MutexGuard<'_, BTreeMap<ChatId, Arc<Channel>>> {
        let mut channels = self.channels.lock().expect("no holder panics");
        channels.retain(|_, channel| channel.is_open());
        channels
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        if let Ok(channels) = self.channels.get_mut() {
            channels.values().for_each(|channel| channel.close());
        }
    }
}

/// The failure for a chat that no backend has.
pub fn unknown_chat(chat: &str) -> Failure {
    let message = format!("no chat has the id \"{}\"", text::one_line(chat));
    Failure::new(FailureKind::UnknownChat, message, "Run `chatpipe sessions` to list the chats.")
}

/// Gives a closed channel's tasks the turns they need to close its pipes and tell its senders why.
async fn let_tasks_end() {
    for _ in 0..4 {
        tokio::task::yield_now().await;
    }
}

/// Whether `chat` works in one of `folders`. An empty list means the chats that have no folder.
fn works_in(chat: &ChatInfo, folders: Option<&[String]>) -> bool {
    let Some(folders) = folders else { return true };
    let fold = |path: &String| {
        PathBuf::from(if cfg!(windows) { path.to_lowercase() } else { path.clone() })
    };
    let is_inside = |own| folders.iter().any(|folder| fold(own).starts_with(fold(folder)));
    chat.folders.iter().any(is_inside) || chat.folders.is_empty() && folders.is_empty()
}

fn check_limits(options: &OpenOptions) -> Result<(), Failure> {
    let limits = json!(options.limits);
    let may_be_zero = ["ratePerSecond", "wakeBudget", "maxAttachments"];
    let mut settings = limits.as_object().into_iter().flatten();
    match settings.find(|(name, value)| **value == 0 && !may_be_zero.contains(&name.as_str())) {
        Some((name, _)) => {
            Err(Failure::new(FailureKind::InvalidInput, format!("{name} is 0"), "Give 1 or more."))
        }
        None => Ok(()),
    }
}
