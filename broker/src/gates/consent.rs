//! What the user has agreed to, and the questions still open.

use std::collections::{BTreeMap, BTreeSet};

use chatpipe_schema::{
    ErrorKind, RpcError,
    control::{Answer, Approval, OpenOptions, Prompt, PromptKind},
};

use super::{
    credential::{Route, Sender},
    room,
};
use crate::{
    message::{ClientName, Millis},
    text,
};

/// More open questions than this would bury the one that matters.
const MAX_WAITING_CLIENTS: usize = 8;

/// How long "not now" keeps the same question from coming back.
const NOT_NOW: Millis = 10 * 60 * 1000;

const PREVIEW_CHARS: usize = 200;

/// Proof that the user has not refused a sender.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Approved,
    /// Its messages are held until the user answers.
    Waiting,
}

/// What a question is about. The auto-approve question has an empty client.
type Subject = (PromptKind, ClientName);

/// The decisions and open questions of one channel.
pub(crate) struct Consent {
    /// Always (true) and Never (false), which outlive the channel.
    stored: BTreeMap<String, bool>,
    allow_all: bool,
    granted: BTreeSet<Subject>,
    declined_until: BTreeMap<Subject, Millis>,
    questions: Vec<(Subject, Prompt)>,
    last_prompt_id: u64,
    reported_prompt_id: u64,
}

impl Consent {
    pub fn new(now: Millis, options: &OpenOptions, stored: BTreeMap<String, bool>) -> Self {
        let grant = |kind| move |client: &String| (kind, ClientName::from(client.as_str()));
        let clients = options.allow.iter().chain(&options.allow_steering);
        let granted = (clients.map(grant(PromptKind::Client)))
            .chain(options.allow_steering.iter().map(grant(PromptKind::Steering)))
            .chain(options.allow_auto_approve.then(auto_approve))
            .collect();
        Self {
            stored,
            allow_all: options.allow_all,
            granted,
            declined_until: BTreeMap::new(),
            questions: Vec::new(),
            // An answer meant for an earlier opening of this chat must match nothing.
            last_prompt_id: now as u64 * 1000,
            reported_prompt_id: 0,
        }
    }

    /// Whether `sender` may put a message in the outbox.
    pub fn check(&self, now: Millis, sender: &Sender) -> Result<Standing, RpcError> {
        let subject = (PromptKind::Client, sender.client().clone());
        match self.approval(now, sender.client()) {
            _ if sender.route() == Route::User => Ok(Standing::Approved),
            Approval::Allowed | Approval::Always => Ok(Standing::Approved),
            Approval::NotNow | Approval::Never => Err(denied()),
            Approval::Undecided if self.allow_all && sender.route() == Route::Credential => {
                Ok(Standing::Approved)
            }
            Approval::Undecided if self.is_asking(&subject) || self.may_ask(PromptKind::Client) => {
                Ok(Standing::Waiting)
            }
            Approval::Undecided => Err(room::full(
                "Too many clients wait for approval. Ask the user to answer them, then try again.",
            )),
        }
    }

    /// What the user decided about `client` by name.
    pub fn approval(&self, now: Millis, client: &ClientName) -> Approval {
        let subject = (PromptKind::Client, client.clone());
        match self.stored.get(&**client) {
            Some(true) => Approval::Always,
            _ if self.granted.contains(&subject) => Approval::Allowed,
            Some(false) => Approval::Never,
            None if self.is_declined(now, &subject) => Approval::NotNow,
            None => Approval::Undecided,
        }
    }

    pub fn may_steer(&self, client: &ClientName) -> bool {
        self.granted.contains(&(PromptKind::Steering, client.clone()))
    }

    pub fn accepts_auto_approve(&self) -> bool {
        self.granted.contains(&auto_approve())
    }

    /// Asks about `client`, unless that is already asked or decided. `evidence` gives its process
    /// and its message.
    pub fn ask<'a>(
        &mut self,
        now: Millis,
        kind: PromptKind,
        client: &ClientName,
        evidence: impl FnOnce() -> (String, &'a str),
    ) {
        let subject = (kind, client.clone());
        let decided = self.granted.contains(&subject) || self.is_declined(now, &subject);
        if decided || self.is_asking(&subject) || !self.may_ask(kind) {
            return;
        }
        let (process, message) = evidence();
        self.last_prompt_id += 1;
        let prompt = Prompt {
            id: self.last_prompt_id,
            kind,
            client: text::one_line(client),
            process: text::one_line(&process),
            preview: text::preview(message, PREVIEW_CHARS),
        };
        self.questions.push((subject, prompt));
    }

    /// Drops the questions that no longer matter, and asks about auto-approval while it is on.
    pub fn refresh(
        &mut self,
        now: Millis,
        auto_approves: bool,
        is_waiting: impl Fn(&ClientName) -> bool,
    ) {
        self.questions.retain(|((kind, client), _)| match kind {
            PromptKind::Client => is_waiting(client),
            PromptKind::Steering => true,
            PromptKind::AutoApprove => auto_approves,
        });
        if auto_approves {
            let (kind, nobody) = auto_approve();
            self.ask(now, kind, &nobody, || (String::new(), ""));
        }
    }

    /// Lets the auto-approve question come back at once.
    pub fn reconsider_auto_approve(&mut self) {
        self.declined_until.remove(&auto_approve());
    }

    /// Records an answer and returns its question, or `None` if no such question is open.
    pub fn answer(&mut self, now: Millis, id: u64, answer: Answer) -> Option<Prompt> {
        let index = self.questions.iter().position(|(_, prompt)| prompt.id == id)?;
        let (subject, prompt) = self.questions.remove(index);
        self.decide(now, subject, answer);
        Some(prompt)
    }

    pub fn decide(&mut self, now: Millis, subject: Subject, answer: Answer) {
        match (subject.0, answer) {
            (PromptKind::Client, Answer::Always | Answer::Never) => {
                self.stored.insert(subject.1.to_string(), answer == Answer::Always);
            }
            (_, Answer::Allow | Answer::Always) => _ = self.granted.insert(subject),
            (_, Answer::NotNow | Answer::Never) => {
                _ = self.declined_until.insert(subject, now + NOT_NOW);
            }
        }
    }

    /// The questions asked since this was last called.
    pub fn take_new_prompts(&mut self) -> impl Iterator<Item = &Prompt> {
        let reported = std::mem::replace(&mut self.reported_prompt_id, self.last_prompt_id);
        self.questions.iter().map(|(_, prompt)| prompt).filter(move |prompt| prompt.id > reported)
    }

    /// Forgets every decision about `client`.
    pub fn withdraw(&mut self, client: &str) {
        let keep = |(kind, name): &Subject| *kind == PromptKind::AutoApprove || **name != *client;
        self.stored.remove(client);
        self.granted.retain(keep);
        self.declined_until.retain(|subject, _| keep(subject));
        self.questions.retain(|(subject, _)| keep(subject));
    }

    /// Forgets every approval. Refusals stay.
    pub fn clear_approvals(&mut self) {
        self.stored.retain(|_, allowed| !*allowed);
        self.allow_all = false;
        self.granted.clear();
        self.questions.clear();
    }

    /// The decisions that belong in the store.
    pub fn stored(&self) -> &BTreeMap<String, bool> {
        &self.stored
    }

    /// Every client that the user has decided on, some of them twice.
    pub fn clients(&self) -> impl Iterator<Item = ClientName> {
        let subjects = self.granted.iter().chain(self.declined_until.keys());
        let named = subjects.filter(|(kind, _)| *kind != PromptKind::AutoApprove);
        let stored = self.stored.keys().map(|client| client.as_str().into());
        named.map(|(_, client)| client.clone()).chain(stored)
    }

    pub fn prompts(&self) -> Vec<Prompt> {
        self.questions.iter().map(|(_, prompt)| prompt.clone()).collect()
    }

    fn is_asking(&self, subject: &Subject) -> bool {
        self.questions.iter().any(|(asked, _)| asked == subject)
    }

    fn may_ask(&self, kind: PromptKind) -> bool {
        self.questions.iter().filter(|((asked, _), _)| *asked == kind).count() < MAX_WAITING_CLIENTS
    }

    fn is_declined(&self, now: Millis, subject: &Subject) -> bool {
        self.declined_until.get(subject).is_some_and(|until| now < *until)
    }
}

fn auto_approve() -> Subject {
    (PromptKind::AutoApprove, ClientName::default())
}

/// The error for a client that the user refused.
pub(crate) fn denied() -> RpcError {
    let hint = "Ask the user to withdraw that decision, or to open the chat with --allow.";
    RpcError::new(ErrorKind::Denied, "the user refused this client", hint)
}
