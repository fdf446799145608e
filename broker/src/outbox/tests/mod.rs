//! Drives the outbox in memory, with a clock that moves only when told.

mod consent;
mod delivery;
mod limits;
mod recovery;
mod simulation;

use chatpipe_schema::{
    InitializeRequest, InjectRequest, Limits,
    control::{
        AuditEntry, ChannelState, ChatId, ChatInfo, ChatKind, HoldReason, OpenOptions, ReviewReason,
    },
};
use serde_json::{Value, json};

use super::{Outbox, Output, Reply, Ticket};
use crate::{
    backend::{Activity, ChatState, Outcome, Turn},
    gates::credential::{Route, Sender, Verifier},
    marker::Marker,
    message::Millis,
    store::{Profile, Store},
};

const START: Millis = 1_800_000_000_000;
const MINUTE: Millis = 60_000;

impl Ticket for usize {
    fn is_abandoned(&self) -> bool {
        false
    }
}

/// An outbox, its chat, and everything that it has asked for.
struct Rig {
    outbox: Outbox<usize>,
    now: Millis,
    chat: ChatState,
    /// By ticket.
    replies: Vec<Option<Reply>>,
    turns: Vec<Turn>,
    traces: Vec<Marker>,
    audit: Vec<AuditEntry>,
}

fn allowing_all() -> OpenOptions {
    OpenOptions { allow_all: true, ..OpenOptions::default() }
}

fn limited(limits: Value) -> OpenOptions {
    OpenOptions { limits: serde_json::from_value(limits).unwrap(), ..allowing_all() }
}

fn sender(client: &str, route: Route) -> Sender {
    let request =
        InitializeRequest { client_name: client.into(), token: None, protocol_version: None };
    Verifier::of("").admit(request, route, <_>::default(), &Limits::default()).unwrap()
}

fn open(now: Millis, store: Store, options: &OpenOptions) -> Outbox<usize> {
    let chat = ChatInfo {
        id: ChatId::default(),
        title: String::new(),
        kind: ChatKind::Console,
        busy: false,
        last_activity: None,
        folders: Vec::new(),
    };
    let fresh = Profile { chat, open: true, callers: false, pin: None, decisions: <_>::default() };
    let profile = store.profile().unwrap().unwrap_or(fresh);
    Outbox::open(now, store, profile, options).unwrap()
}

impl Rig {
    fn new(options: OpenOptions) -> Self {
        let mut rig = Self {
            outbox: open(START, Store::in_memory(), &options),
            now: START,
            chat: ChatState::default(),
            replies: Vec::new(),
            turns: Vec::new(),
            traces: Vec::new(),
            audit: Vec::new(),
        };
        rig.update(|_| ());
        rig
    }

    fn busy(options: OpenOptions) -> Self {
        let mut rig = Self::new(options);
        rig.set(Activity::Busy);
        rig
    }

    /// Loses everything but the store, as a killed broker does. The new one is not attached yet.
    fn crash(mut self, options: OpenOptions) -> Self {
        self.outbox.store.set_failing(false);
        self.outbox = open(self.now, self.outbox.store, &options);
        self.act(|_, _| ());
        self
    }

    fn act<R>(&mut self, action: impl FnOnce(&mut Outbox<usize>, Millis) -> R) -> R {
        let result = action(&mut self.outbox, self.now);
        while let Some(output) = self.outbox.poll_output() {
            match output {
                Output::Answer(ticket, reply) => {
                    assert!(self.replies[ticket].replace(reply).is_none(), "answered twice");
                }
                Output::HandOver(turn) => self.turns.push(turn),
                Output::Trace(marker) => self.traces.push(marker),
                Output::Audit(entry) => self.audit.push(entry),
            }
        }
        result
    }

    /// Sends a text, or the parameters of `inject`, and returns the request's ticket.
    fn request(&mut self, sender: &Sender, params: impl Into<Value>) -> usize {
        let request: InjectRequest = match params.into() {
            Value::String(text) => InjectRequest { text, ..InjectRequest::default() },
            params => serde_json::from_value(params).unwrap(),
        };
        let ticket = self.replies.len();
        self.replies.push(None);
        self.act(|outbox, now| outbox.handle_injects(now, sender, vec![(ticket, request)]));
        ticket
    }

    /// The answer in a word: its status, its error's kind, or `waiting`.
    fn send_as(&mut self, client: &str, params: impl Into<Value>) -> String {
        self.request(&sender(client, Route::Credential), params);
        self.word(self.replies.len() - 1)
    }

    fn send(&mut self, params: impl Into<Value>) -> String {
        self.send_as("ci", params)
    }

    fn word(&self, ticket: usize) -> String {
        match &self.replies[ticket] {
            None => "waiting".into(),
            Some(Ok(response)) => json!(response.status).as_str().unwrap().into(),
            Some(Err(error)) => error.data.kind.clone(),
        }
    }

    fn last_reply(&self) -> Reply {
        self.replies.last().unwrap().clone().unwrap()
    }

    fn update(&mut self, change: impl FnOnce(&mut ChatState)) {
        change(&mut self.chat);
        let chat = self.chat.clone();
        self.act(|outbox, now| outbox.handle_chat(now, Some(chat)));
    }

    fn set(&mut self, activity: Activity) {
        self.update(|chat| chat.activity = activity);
    }

    fn finish(&mut self, outcome: Outcome) {
        self.act(|outbox, now| outbox.handle_outcome(now, outcome));
    }

    /// Lets time pass, waking the outbox only when it asks to be.
    fn wait(&mut self, time: Millis) {
        let end = self.now + time;
        while let Some(due) = self.outbox.poll_timeout().filter(|due| *due <= end) {
            self.now = self.now.max(due);
            self.act(Outbox::handle_timeout);
            assert!(self.outbox.poll_timeout().is_none_or(|next| next > self.now), "it spins");
        }
        self.now = end;
    }

    /// The texts that each turn carried.
    fn sent(&self) -> Vec<Vec<&str>> {
        self.turns.iter().map(|turn| turn.messages.iter().map(|it| &*it.text).collect()).collect()
    }

    fn state(&self) -> ChannelState {
        self.outbox.state(<_>::default())
    }

    fn holds(&self) -> Vec<HoldReason> {
        self.state().held.iter().map(|message| message.hold.unwrap()).collect()
    }

    fn reviews(&self) -> Vec<ReviewReason> {
        self.state().review.iter().map(|message| message.review.unwrap()).collect()
    }

    fn deliver_now(&mut self) {
        self.act(|outbox, now| outbox.deliver_now(now, None)).unwrap();
    }
}
