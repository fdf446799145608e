//! One chat's messages from acceptance to their fate, as a state machine fed events and the time.
//!
//! An accepted message is delivered once, or the user is told. Each event is one [`Outbox::step`]:
//! one transaction, whose answers and hand-over are released only after it commits. If it fails,
//! memory is reloaded from the store, so the two never disagree.

mod admit;
mod decide;
mod dispatch;
mod holds;
mod ledger;
mod settle;
#[cfg(test)]
mod tests;
mod view;

use std::collections::{BTreeSet, HashMap, VecDeque};

use chatpipe_schema::{
    InjectResponse, Limits, RpcError,
    control::{AuditEntry, Failure, MessageKey, OpenOptions, ReviewReason},
};

use self::{
    admit::Previous, dispatch::Flight, holds::Holds, ledger::Ledger, settle::Fate, view::History,
};
use crate::{
    backend::{ChatState, Turn},
    gates::{consent::Consent, rate::Rate},
    marker::{Marker, random_hex},
    message::{ClientName, Millis},
    store::{self, Place, Profile, Store},
};

/// How long a commit may wait for the disk, and erased text may stay in SQLite's log.
const FLUSH_DELAY: Millis = 1000;

/// How long to wait before trying a store that failed.
const STORE_RETRY: Millis = 2000;

/// How often old receipts are dropped while messages keep coming.
const PRUNE_PERIOD: Millis = 60 * 60 * 1000;

/// What a sender is told.
pub(crate) type Reply = Result<InjectResponse, RpcError>;

/// Stands for a request that is owed an answer.
pub(crate) trait Ticket {
    /// Whether nobody can receive the answer any more.
    fn is_abandoned(&self) -> bool;
}

/// What the outbox asks of its driver.
pub(crate) enum Output<T> {
    Answer(T, Reply),
    /// Hand this turn over, and report its outcome.
    HandOver(Turn),
    /// Find out what became of this turn, and report its outcome.
    Trace(Marker),
    /// The entry lacks only the channel's name.
    Audit(AuditEntry),
}

/// A request that waits for its message's fate.
struct Waiter<T> {
    ticket: T,
    queued: bool,
}

/// What a step will release if it commits.
#[derive(Default)]
struct Staged {
    fates: Vec<(MessageKey, String, Fate)>,
    audit: Vec<AuditEntry>,
    turn: Option<Turn>,
    /// The messages that this step accepted for steering.
    steers: Vec<MessageKey>,
}

pub(crate) struct Outbox<T> {
    store: Store,
    profile: Profile,
    limits: Limits,
    consent: Consent,
    rate: Rate,
    ledger: Ledger,
    holds: Holds,
    flight: Option<Flight>,
    /// The held messages for which the user said "deliver now".
    forced: BTreeSet<MessageKey>,
    previous: HashMap<ClientName, Previous>,
    waiters: HashMap<MessageKey, Vec<Waiter<T>>>,
    waiter_count: usize,
    history: History,
    last_key: MessageKey,
    /// Ends each generated id, so that ids differ between chats.
    id_suffix: String,
    now: Millis,
    flush_at: Option<Millis>,
    prune_at: Millis,
    /// Set from a failed step until one commits, with the time to try again.
    store_failure: Option<(Failure, Millis)>,
    /// Whether the ledger must be reloaded before it is trusted.
    stale: bool,
    staged: Staged,
    outputs: VecDeque<Output<T>>,
}

impl<T: Ticket> Outbox<T> {
    /// Takes over `store`. What an earlier run left goes to review, unless `options.resume`.
    pub fn open(
        now: Millis,
        store: Store,
        profile: Profile,
        options: &OpenOptions,
    ) -> Result<Self, Failure> {
        let rows = store.rows().map_err(|error| error.failure(store.path()))?;
        let ledger: Ledger = rows.into_iter().collect();
        let fallback = (!options.resume).then_some(ReviewReason::Leftover);
        let flight = ledger.rows().find_map(|row| match &row.place {
            Place::InFlight(marker) => Some(Flight::recovered(marker.clone(), fallback)),
            _ => None,
        });
        let last_key = ledger.rows().next_back().map_or(MessageKey(0), |row| row.header.key);
        let mut outbox = Self {
            consent: Consent::new(now, options, profile.decisions.clone()),
            rate: Rate::new(&options.limits),
            holds: Holds::new(options.limits.wake_budget),
            limits: options.limits,
            last_key,
            store,
            profile,
            ledger,
            flight,
            forced: BTreeSet::new(),
            previous: HashMap::new(),
            waiters: HashMap::new(),
            waiter_count: 0,
            history: History::default(),
            id_suffix: random_hex::<2>(),
            now,
            flush_at: None,
            prune_at: now,
            store_failure: None,
            stale: false,
            staged: Staged::default(),
            outputs: VecDeque::new(),
        };
        outbox.step(now, |outbox| outbox.recover(options.resume))?;
        Ok(outbox)
    }

    fn recover(&mut self, resume: bool) -> store::Result<()> {
        let leftover = Place::Review(ReviewReason::Leftover);
        if resume {
            for key in self.ledger.keys(|row| row.place == leftover) {
                self.change(key, |row| row.place = Place::Held)?;
            }
        } else {
            for key in self.ledger.keys(|row| row.place == Place::Held) {
                self.settle(key, Fate::Review(ReviewReason::Leftover, None))?;
            }
        }
        self.save_profile()
    }

    /// The chat has a new state, or is unreachable.
    pub fn handle_chat(&mut self, now: Millis, chat: Option<ChatState>) {
        if self.holds.observe(chat).was_stopped {
            self.forced.clear();
        }
        self.handle_timeout(now);
    }

    /// Time has passed.
    pub fn handle_timeout(&mut self, now: Millis) {
        // A failure is kept for the user to see, and tried again.
        _ = self.step(now, |_| Ok(()));
        if self.flush_at.take_if(|due| *due <= now).is_some() {
            self.previous.retain(|_, previous| previous.is_recent(now));
            if let Err(error) = self.store.flush() {
                tracing::warn!(%error, "cannot flush the store");
                self.flush_at = Some(now + STORE_RETRY);
            }
        }
    }

    /// When [`Self::handle_timeout`] next has work. An idle outbox has none.
    pub fn poll_timeout(&self) -> Option<Millis> {
        if let Some((_, retry_at)) = self.store_failure {
            return Some(retry_at);
        }
        let release = self.holds.next_release(self.now).filter(|_| !self.ledger.ready().is_empty());
        let expiry = self.ledger.next_expiry().map(|(time, _)| time);
        [self.flush_at, release, expiry].into_iter().flatten().min()
    }

    pub fn poll_output(&mut self) -> Option<Output<T>> {
        self.outputs.pop_front()
    }

    /// Runs `event` and all that follows from it as one transaction.
    fn step<R>(
        &mut self,
        now: Millis,
        event: impl FnOnce(&mut Self) -> store::Result<R>,
    ) -> Result<R, Failure> {
        let result = self.transact(now, event);
        self.release();
        result
    }

    /// The part of a step that touches the store. What it staged must be released next.
    fn transact<R>(
        &mut self,
        now: Millis,
        event: impl FnOnce(&mut Self) -> store::Result<R>,
    ) -> Result<R, Failure> {
        self.now = now;
        let flight = self.flight.clone();
        self.attempt(event).map_err(|error| {
            let failure = error.failure(self.store.path());
            tracing::warn!(%error, "the store failed");
            self.flight = flight;
            self.staged = Staged::default();
            self.store_failure = Some((failure.clone(), now + STORE_RETRY));
            // If this fails too, the next step starts by trying again.
            _ = self.reload();
            failure
        })
    }

    fn attempt<R>(
        &mut self,
        event: impl FnOnce(&mut Self) -> store::Result<R>,
    ) -> store::Result<R> {
        if self.stale {
            self.reload()?;
        }
        if self.store_failure.is_some() {
            // Also proves that the store works again when the event itself writes nothing.
            self.save_profile()?;
        }
        self.expire()?;
        let result = event(self)?;
        self.land()?;
        // A message may have run out of time while it was in flight.
        self.expire()?;
        self.apply_consent()?;
        self.dispatch()?;
        if self.flush_at.is_some_and(|due| due.max(self.prune_at) <= self.now) {
            self.store.forget_old_receipts(self.now)?;
            self.prune_at = self.now + PRUNE_PERIOD;
        }
        if self.store.commit()? {
            self.flush_at.get_or_insert(self.now + FLUSH_DELAY);
        }
        self.store_failure = None;
        Ok(result)
    }

    fn reload(&mut self) -> store::Result<()> {
        self.stale = true;
        self.store.roll_back()?;
        self.ledger = self.store.rows()?.into_iter().collect();
        self.stale = false;
        Ok(())
    }

    fn release(&mut self) {
        let Staged { fates, audit, turn, .. } = std::mem::take(&mut self.staged);
        // The turn goes first: the chat should not wait for the paperwork.
        if let Some(turn) = turn {
            self.holds.count_turn(self.now, turn.mode);
            self.outputs.push_back(Output::HandOver(turn));
        } else if let Some(marker) = self.start_trace() {
            self.outputs.push_back(Output::Trace(marker));
        }
        for (key, id, fate) in fates {
            self.forced.remove(&key);
            for Waiter { ticket, queued } in self.waiters.remove(&key).unwrap_or_default() {
                self.waiter_count -= 1;
                self.outputs.push_back(Output::Answer(ticket, fate.reply(&id, queued)));
            }
        }
        let asked = self.consent.take_new_prompts().map(|prompt| AuditEntry {
            time: self.now,
            event: crate::audit::ASKED.to_owned(),
            client: Some(prompt.client.clone()).filter(|client| !client.is_empty()),
            detail: Some(format!("{:?} {}", prompt.kind, prompt.process).trim_end().to_owned()),
            ..AuditEntry::default()
        });
        self.outputs.extend(audit.into_iter().chain(asked).map(Output::Audit));
    }

    fn save_profile(&mut self) -> store::Result<()> {
        self.profile.decisions.clone_from(self.consent.stored());
        self.store.save_profile(&self.profile)
    }
}
