//! A chat with no VS Code behind it: its owner sets its state and receives its turns.

use std::{
    collections::VecDeque,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use chatpipe_schema::control::{ChatId, ChatInfo, ChatKind, Failure};
use futures_util::future::BoxFuture;
use sha2::{Digest, Sha256};
use tokio::sync::watch;

use super::{Activity, Backend, ChatLink, ChatPort, ChatState, Check, Outcome, Turn};
use crate::marker::Marker;

type Sink = dyn Fn(Turn) -> BoxFuture<'static, std::io::Result<()>> + Send + Sync;

/// A backend with one chat. Clones share it.
#[derive(Clone)]
pub struct Console {
    id: ChatId,
    state: watch::Sender<ChatState>,
    sink: Arc<Sink>,
    failures: Arc<Mutex<VecDeque<Outcome>>>,
}

impl Console {
    /// A free chat in `folder`. Consoles with the same `identity` are the same chat.
    pub fn new<F>(
        identity: &[u8],
        folder: PathBuf,
        sink: impl Fn(Turn) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = std::io::Result<()>> + Send + 'static,
    {
        let state = ChatState {
            title: "Console".to_owned(),
            folders: vec![folder],
            steering_room: true,
            ..ChatState::default()
        };
        Self {
            id: ChatId(format!("console:{}", hex::encode(&Sha256::digest(identity)[..16]))),
            state: watch::Sender::new(state),
            sink: Arc::new(move |turn| Box::pin(sink(turn))),
            failures: Arc::default(),
        }
    }

    /// The chat's id.
    pub fn id(&self) -> &ChatId {
        &self.id
    }

    /// Sets what the chat is doing. Becoming busy counts as a turn by the user.
    pub fn set_activity(&self, activity: Activity) {
        self.update(|state| {
            let is_new_turn = activity == Activity::Busy && state.activity != Activity::NeedsInput;
            state.user_turns += u64::from(is_new_turn);
            state.activity = activity;
        });
    }

    /// Changes any part of the chat's state.
    pub fn update(&self, change: impl FnOnce(&mut ChatState)) {
        self.state.send_modify(change);
    }

    /// Makes the next hand-over end with `outcome`, without reaching the sink.
    pub fn fail_next(&self, outcome: Outcome) {
        self.failures.lock().expect("no holder panics").push_back(outcome);
    }
}

#[async_trait]
impl Backend for Console {
    fn kind(&self) -> ChatKind {
        ChatKind::Console
    }

    fn owns(&self, chat: &ChatId) -> bool {
        *chat == self.id
    }

    async fn list(&self) -> Result<Vec<ChatInfo>, Failure> {
        let state = self.state.borrow();
        Ok(vec![ChatInfo {
            id: self.id.clone(),
            title: state.title.clone(),
            kind: self.kind(),
            busy: state.activity == Activity::Busy,
            last_activity: None,
            folders: state.folders.iter().map(|it| it.to_string_lossy().into_owned()).collect(),
        }])
    }

    async fn attach(&self, _chat: &ChatId) -> Result<ChatLink, Failure> {
        Ok(ChatLink { states: self.state.subscribe(), port: Arc::new(self.clone()) })
    }

    async fn diagnose(&self) -> Vec<Check> {
        Vec::new()
    }
}

#[async_trait]
impl ChatPort for Console {
    async fn hand_over(&self, turn: Turn) -> Outcome {
        if !turn.may_go(&self.state.borrow()) {
            return Outcome::NotSent("the chat is no longer free".to_owned());
        }
        if let Some(outcome) = self.failures.lock().expect("no holder panics").pop_front() {
            return outcome;
        }
        // The turn takes no time, and it is now the last one.
        if matches!(self.state.borrow().activity, Activity::Stopped | Activity::Failed) {
            self.set_activity(Activity::Free);
        }
        match (self.sink)(turn).await {
            Ok(()) => Outcome::Delivered,
            Err(error) => Outcome::Uncertain(format!("cannot print the turn: {error}")),
        }
    }

    async fn trace(&self, _marker: &Marker) -> Outcome {
        Outcome::Uncertain("a console keeps no history".to_owned())
    }
}
