//! Takes messages through the gates and into the outbox, and recognises repeats.

use std::{sync::Arc, time::Duration};

use chatpipe_schema::{
    ErrorKind, InjectRequest, InjectResponse, Mode, RpcError, Status, Wait,
    control::{AuditEntry, MessageKey, PromptKind, ReviewReason},
};

use super::{
    Outbox, Output, Reply, STORE_RETRY, Ticket, Waiter,
    settle::{Fate, uncertain},
};
use crate::{
    gates::{
        consent::Standing,
        content::{self, Draft},
        credential::Sender,
        room::{self, Demand, Load},
    },
    message::{ClientName, Digest, Header, Millis},
    store::{self, Place, Row, StoreError},
    text,
};

/// How long a message without an id counts as a repeat of the one before it.
const REPEAT_WINDOW: Millis = 5000;

/// How many requests may wait for delivery, for each message that may be held.
const WAITERS_PER_HELD: usize = 4;

/// A client's latest message.
pub(super) struct Previous {
    id: Arc<str>,
    digest: Digest,
    accepted: Millis,
}

impl Previous {
    pub fn is_recent(&self, now: Millis) -> bool {
        (0..=REPEAT_WINDOW).contains(&(now - self.accepted))
    }
}

/// A request that was not refused.
enum Admission {
    /// Its message is, or was at that moment, in the outbox.
    Pending { key: MessageKey, id: Arc<str>, status: Status },
    /// It repeats a message that is already settled.
    Settled(InjectResponse),
}

/// A refusal costs one request. A store error costs the whole step.
enum Obstacle {
    Refusal(RpcError),
    Store(StoreError),
}

impl From<RpcError> for Obstacle {
    fn from(error: RpcError) -> Self {
        Self::Refusal(error)
    }
}

impl From<StoreError> for Obstacle {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl<T: Ticket> Outbox<T> {
    /// Admits `requests` in order, in one transaction.
    pub fn handle_injects(
        &mut self,
        now: Millis,
        sender: &Sender,
        requests: Vec<(T, InjectRequest)>,
    ) {
        let (tickets, requests): (Vec<_>, Vec<_>) = (requests.into_iter())
            .map(|(ticket, request)| ((ticket, request.wait.unwrap_or_default()), request))
            .unzip();
        let admissions = self.transact(now, |outbox| {
            requests.into_iter().map(|request| outbox.admit_or_refuse(sender, request)).collect()
        });
        let admissions: Vec<_> = admissions.unwrap_or_else(|_| {
            let hint = "Tell the user, who can see why: most often the disk is full.";
            let error = RpcError::new(ErrorKind::QueueFull, "the message cannot be stored", hint)
                .retry_after(Duration::from_millis(STORE_RETRY as u64));
            self.audit_refusal(sender, None, &error);
            tickets.iter().map(|_| Err(error.clone())).collect()
        });
        for ((ticket, wait), admission) in tickets.into_iter().zip(admissions) {
            self.answer(ticket, wait, admission);
        }
        self.release();
    }

    fn answer(&mut self, ticket: T, wait: Wait, admission: Result<Admission, RpcError>) {
        let reply: Reply = match admission {
            Err(error) => Err(error),
            Ok(Admission::Settled(response)) => Ok(response),
            Ok(Admission::Pending { key, id, status }) => {
                let mode_in_flight = self.mode_in_flight(key);
                let queued = mode_in_flight != Some(Mode::Queued);
                if wait == Wait::Delivered {
                    self.waiter_count += 1;
                    self.waiters.entry(key).or_default().push(Waiter { ticket, queued });
                    return;
                }
                let mode = mode_in_flight.unwrap_or_default();
                Ok(InjectResponse { queued, id: id.to_string(), status, mode })
            }
        };
        self.outputs.push_back(Output::Answer(ticket, reply));
    }

    fn admit_or_refuse(
        &mut self,
        sender: &Sender,
        request: InjectRequest,
    ) -> store::Result<Result<Admission, RpcError>> {
        let id = request.id.clone().filter(|id| id.len() <= 4 * self.limits.max_label_chars);
        match self.admit(sender, request) {
            Ok(admission) => Ok(Ok(admission)),
            Err(Obstacle::Store(error)) => Err(error),
            Err(Obstacle::Refusal(error)) => {
                self.audit_refusal(sender, id, &error);
                Ok(Err(error))
            }
        }
    }

    fn admit(&mut self, sender: &Sender, request: InjectRequest) -> Result<Admission, Obstacle> {
        let standing = self.consent.check(self.now, sender)?;
        self.rate.check(self.now, sender.client())?;
        let wait = request.wait.unwrap_or_default();
        if wait == Wait::Delivered {
            self.check_waiters()?;
        }
        let draft = content::check(request, sender, self.holds.folders(), &self.limits)?;
        match self.find_repeat(sender.client(), &draft, wait)? {
            Some(repeat) => Ok(repeat),
            None => self.accept(sender, standing, draft),
        }
    }

    fn check_waiters(&mut self) -> Result<(), RpcError> {
        let most = self.limits.max_held.saturating_mul(WAITERS_PER_HELD);
        if self.waiter_count >= most {
            for waiters in self.waiters.values_mut() {
                waiters.retain(|waiter| !waiter.ticket.is_abandoned());
            }
            self.waiter_count = self.waiters.values().map(Vec::len).sum();
        }
        if self.waiter_count >= most {
            return Err(room::full("Too many requests wait for delivery. Send without `wait`."));
        }
        Ok(())
    }

    /// The earlier message that `draft` repeats, by its id or by following it closely.
    fn find_repeat(
        &mut self,
        client: &ClientName,
        draft: &Draft,
        wait: Wait,
    ) -> Result<Option<Admission>, Obstacle> {
        let previous = (self.previous.get(client))
            .filter(|previous| previous.digest == draft.digest && previous.is_recent(self.now));
        let Some(id) = draft.id.clone().or(previous.map(|previous| previous.id.clone())) else {
            return Ok(None);
        };
        let (digest, repeat) = if let Some(row) = self.ledger.with_id(client, &id) {
            match row.place {
                Place::Held | Place::InFlight(_) | Place::Review(ReviewReason::Leftover) => {
                    let (key, id, status) = (row.header.key, id.clone(), Status::Duplicate);
                    (row.header.digest, Ok(Admission::Pending { key, id, status }))
                }
                Place::Review(ReviewReason::Uncertain) if draft.id.is_some() => {
                    (row.header.digest, Err(uncertain()))
                }
                // It failed, so it may be tried again.
                Place::Review(_) => return Ok(None),
            }
        } else if let Some(receipt) = self.store.receipt(self.now, client, &id)? {
            let never_arrives = receipt.replaced && wait == Wait::Delivered;
            let status = if never_arrives { Status::Replaced } else { Status::Duplicate };
            let response =
                InjectResponse { queued: false, id: id.to_string(), status, mode: receipt.mode };
            (receipt.digest, Ok(Admission::Settled(response)))
        } else {
            return Ok(None);
        };
        if digest != draft.digest {
            let message = "`id` was already used for other content";
            let hint = "Give each different message its own id.";
            return Err(RpcError::new(ErrorKind::IdConflict, message, hint).into());
        }
        let repeat = repeat?;
        self.staged.audit.push(AuditEntry {
            id: Some(text::one_line(&id)),
            ..self.audit_entry("duplicate", Some(client))
        });
        Ok(Some(repeat))
    }

    fn accept(
        &mut self,
        sender: &Sender,
        standing: Standing,
        draft: Draft,
    ) -> Result<Admission, Obstacle> {
        let client = sender.client();
        let approved = standing == Standing::Approved;
        let replaced = draft.topic.as_ref().and_then(|it| self.ledger.held_on_topic(client, it));
        self.check_room(client, approved, draft.size.bytes, replaced)?;
        if let Some(key) = replaced.map(|row| row.header.key) {
            self.settle(key, Fate::Replaced)?;
        }
        let failed_before = draft.id.as_ref().and_then(|id| self.ledger.with_id(client, id));
        if let Some(key) = failed_before.map(|row| row.header.key) {
            self.settle(key, Fate::Resent)?;
        }

        // Keys follow the clock, so that none is used again after a restart.
        let key = MessageKey((self.last_key.0 + 1).max(self.now * 1000));
        self.last_key = key;
        let evidence = || (sender.peer().describe(), draft.body.text.as_str());
        if !approved {
            self.consent.ask(self.now, PromptKind::Client, client, evidence);
        } else if draft.mode == Mode::Steering && self.consent.may_steer(client) {
            self.staged.steers.push(key);
        } else if draft.mode == Mode::Steering {
            self.consent.ask(self.now, PromptKind::Steering, client, evidence);
        }

        let (header, body) = draft.into_message(key, client.clone(), &self.id_suffix, self.now);
        let Header { ref id, digest, accepted, .. } = header;
        let id = id.clone();
        let row = Row { header, place: Place::Held, approved };
        self.store.insert(&row, body)?;
        self.ledger.insert(row);
        self.audit_key("accepted", key, (!approved).then_some("awaits approval"));
        self.previous.insert(client.clone(), Previous { id: id.clone(), digest, accepted });
        let status = if approved { Status::Accepted } else { Status::AwaitingApproval };
        Ok(Admission::Pending { key, id, status })
    }

    fn check_room(
        &self,
        client: &ClientName,
        approved: bool,
        bytes: usize,
        replaced: Option<&Row>,
    ) -> Result<(), RpcError> {
        let freed = replaced.map_or_else(Load::default, |row| Load::of(row.header.size.bytes));
        let after = |load: Load| load + Load::of(bytes) - freed;
        let demand = Demand {
            own: after(self.ledger.loads().get(client).copied().unwrap_or_default()),
            all: after(self.ledger.total()),
            unapproved: (!approved)
                .then(|| after(self.ledger.unapproved().values().copied().sum())),
            review: self.ledger.review(),
        };
        room::check(&demand, &self.limits)
    }

    fn audit_refusal(&mut self, sender: &Sender, id: Option<String>, error: &RpcError) {
        self.staged.audit.push(AuditEntry {
            id: id.map(|id| text::one_line(&sender.hide_token(id.into()))),
            detail: Some(format!("{}: {}", error.data.kind, error.message)),
            ..self.audit_entry(crate::audit::REFUSED, Some(sender.client()))
        });
    }
}
