//! One opened chat: the pipes, connections and link to the host around its outbox.
//!
//! Connections, the link and the user's commands all reach the outbox through [`Channel::with`],
//! which then carries out whatever the outbox asks for.

mod allowance;
mod commands;
mod connection;
pub(crate) mod framing;
mod link;
mod pipes;
pub(crate) mod request;
mod roster;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use chatpipe_schema::{
    ErrorKind, InjectRequest, RpcError,
    control::{AuditEntry, Failure, OpenOptions},
};
use chatpipe_transport::{Lock, Peer};
use tokio::{sync::Notify, task::JoinHandle, time::Instant};

pub(crate) use self::{allowance::LongLines, commands::not_open, pipes::Identity};
use self::{connection::Ticket, link::Job, pipes::Pipes, roster::Roster};
use crate::{
    audit::{REFUSED, RefusalLimit},
    backend::{Backend, ChatLink},
    gates::credential::Sender,
    hub::Hub,
    message::{ClientName, Millis, now},
    outbox::{Outbox, Output},
    store::{Profile, Store},
    text,
};

pub(crate) struct Channel {
    hub: Arc<Hub>,
    /// `None` once the channel is closed.
    inner: Mutex<Option<Inner>>,
    /// Wakes the link's task for a new job or an earlier timeout.
    wake: Notify,
}

struct Inner {
    outbox: Outbox<Ticket>,
    pipes: Pipes,
    roster: Roster,
    /// What the link's task should start next.
    job: Option<Job>,
    /// The timeout that the link's task sleeps until.
    alarm: Option<Millis>,
    /// Why the chat is unreachable, or its callers' pipe is not open.
    problem: Option<Failure>,
    refusals: RefusalLimit,
    audit: Vec<AuditEntry>,
    _link: Task,
    /// Last, so that the store and pipes are closed before another broker can have the chat.
    _ownership: Lock,
}

/// What a channel is made from.
pub(crate) struct Parts {
    pub backend: Arc<dyn Backend>,
    pub link: ChatLink,
    pub ownership: Lock,
    pub store: Store,
    pub profile: Profile,
    pub identity: Identity,
}

impl Channel {
    pub fn open(hub: Arc<Hub>, parts: Parts, options: &OpenOptions) -> Result<Arc<Self>, Failure> {
        let Parts { backend, link, ownership, store, profile, identity } = parts;
        let channel = Arc::new(Self { hub, inner: Mutex::new(None), wake: Notify::new() });
        // Held throughout, so that the tasks started here find the channel whole.
        let mut slot = channel.inner.lock().expect("no holder panics");
        let pipes = Pipes::open(&channel, identity, options.limits)?;
        let (chat, state) = (profile.chat.id.clone(), link.states.borrow().clone());
        let mut outbox = Outbox::open(now(), store, profile, options)?;
        outbox.pause_all(now(), channel.hub.is_paused());
        *slot = Some(Inner {
            outbox,
            pipes,
            roster: Roster::default(),
            job: None,
            alarm: None,
            problem: None,
            refusals: RefusalLimit::default(),
            audit: Vec::new(),
            _link: Task::spawn(link::run(channel.clone(), backend, chat, link)),
            _ownership: ownership,
        });
        drop(slot);
        channel.with(|inner| {
            inner.record("opened", Some(options.chat.to_string()));
            inner.observe(&channel, state);
        });
        Ok(channel)
    }

    pub fn is_open(&self) -> bool {
        self.inner.lock().expect("no holder panics").is_some()
    }

    /// Runs `action` unless the channel is closed, then does what the outbox asks.
    fn with<R>(&self, action: impl FnOnce(&mut Inner) -> R) -> Option<R> {
        let result = self.with_unpublished(action);
        self.publish();
        result
    }

    /// The same, but the audit entries wait for the next [`Self::publish`].
    fn with_unpublished<R>(&self, action: impl FnOnce(&mut Inner) -> R) -> Option<R> {
        let mut slot = self.inner.lock().expect("no holder panics");
        let inner = slot.as_mut()?;
        let result = action(inner);
        self.carry_out(inner);
        Some(result)
    }

    fn carry_out(&self, inner: &mut Inner) {
        while let Some(output) = inner.outbox.poll_output() {
            match output {
                // The connection may be gone, which cancels nothing.
                Output::Answer(ticket, reply) => _ = ticket.replies.send((ticket.id, reply)),
                Output::HandOver(turn) => inner.job = Some(Job::HandOver(turn)),
                Output::Trace(marker) => inner.job = Some(Job::Trace(marker)),
                Output::Audit(entry) if inner.refusals.admits(&entry) => inner.audit.push(entry),
                Output::Audit(_) => {}
            }
        }
        let is_earlier = |timeout| inner.alarm.is_none_or(|alarm| timeout < alarm);
        if inner.job.is_some() || inner.timeout().is_some_and(is_earlier) {
            self.wake.notify_one();
        }
    }

    fn publish(&self) {
        if let Some(inner) = self.inner.lock().expect("no holder panics").as_mut() {
            inner.publish(&self.hub);
        }
    }
}

impl Inner {
    fn publish(&mut self, hub: &Hub) {
        hub.publish(self.pipes.display_name(), std::mem::take(&mut self.audit));
    }

    fn inject(&mut self, sender: &Sender, requests: Vec<(Ticket, InjectRequest)>) {
        self.outbox.handle_injects(now(), sender, requests);
    }

    fn timeout(&self) -> Option<Millis> {
        self.outbox.poll_timeout().into_iter().chain(self.refusals.due()).min()
    }

    fn record(&mut self, event: &str, detail: Option<String>) {
        let (time, event) = (now(), event.to_owned());
        self.audit.push(AuditEntry { time, event, detail, ..AuditEntry::default() });
    }

    /// Logs the kind alone: the message could quote a request, and a request could hold a token.
    fn audit_refusal(&mut self, client: Option<&ClientName>, peer: &Peer, kind: ErrorKind) {
        let entry = AuditEntry { time: now(), event: REFUSED.to_owned(), ..AuditEntry::default() };
        if self.refusals.admits(&entry) {
            let detail = Some(text::one_line(&format!("{} {}", kind.name(), peer.describe())));
            self.audit.push(AuditEntry {
                client: client.map(|it| text::one_line(it)),
                detail,
                ..entry
            });
        }
    }
}

/// A task that ends when this is dropped.
struct Task(JoinHandle<()>);

impl Task {
    fn spawn(task: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(task))
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Sleeps until `deadline`, or for ever if there is none.
async fn sleep_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}

/// The error for a sender whose credential has died.
pub(crate) fn revoked() -> RpcError {
    let hint = "Ask the user for the chat's new pipe and token.";
    RpcError::new(ErrorKind::ChannelClosed, "the credential was revoked or replaced", hint)
}

/// The error for a sender whose channel has closed, and may open again.
fn closed() -> RpcError {
    let hint = "Ask the user to open the chat again.";
    RpcError::new(ErrorKind::ChannelClosed, "the channel has closed", hint)
        .retry_after(Duration::from_secs(1))
}
