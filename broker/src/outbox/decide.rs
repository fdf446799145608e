//! What the user can decide about a channel's clients and messages.

use std::time::Duration;

use chatpipe_schema::control::{
    Answer, Approval, AuditEntry, Failure, FailureKind, MessageKey, PromptKind, ReviewReason,
};

use super::{Outbox, Output, Ticket, settle::Fate};
use crate::{
    message::{ClientName, Millis},
    store::{self, Place, Profile, Row},
};

impl<T: Ticket> Outbox<T> {
    pub fn answer_prompt(&mut self, now: Millis, id: u64, answer: Answer) -> Result<(), Failure> {
        let prompt = self.consent.answer(now, id, answer).ok_or_else(|| {
            let hint = "It was answered already, or its messages are gone.";
            Failure::new(FailureKind::InvalidInput, "that question is no longer open", hint)
        })?;
        let client = (prompt.kind != PromptKind::AutoApprove).then_some(prompt.client.as_str());
        self.record(now, "answered", client, Some(format!("{:?}: {answer:?}", prompt.kind)));
        self.step(now, Self::save_profile)
    }

    /// Replaces whatever was decided about `client`.
    pub fn decide(&mut self, now: Millis, client: &str, answer: Answer) -> Result<(), Failure> {
        self.consent.withdraw(client);
        self.consent.decide(now, (PromptKind::Client, client.into()), answer);
        self.record(now, "answered", Some(client), Some(format!("Client: {answer:?}")));
        self.reconsider(now, client)
    }

    /// Forgets every decision about `client`. Its held messages wait for approval again.
    pub fn withdraw(&mut self, now: Millis, client: &str) -> Result<(), Failure> {
        self.consent.withdraw(client);
        self.record(now, "withdrawn", Some(client), None);
        self.reconsider(now, client)
    }

    /// Judges the messages of `client` afresh.
    fn reconsider(&mut self, now: Millis, client: &str) -> Result<(), Failure> {
        self.step(now, |outbox| {
            outbox.unapprove(|row| *row.header.client == *client)?;
            outbox.save_profile()
        })
    }

    /// Holds or releases this channel. Releasing also ends the pause after a rollback or move.
    pub fn pause(&mut self, now: Millis, paused: bool) {
        self.holds.paused = paused;
        self.holds.rewound &= paused;
        self.pause_changed(now, paused, None);
    }

    /// Holds or releases this channel as part of all channels.
    pub fn pause_all(&mut self, now: Millis, paused: bool) {
        if std::mem::replace(&mut self.holds.all_paused, paused) != paused {
            self.pause_changed(now, paused, Some("all channels".to_owned()));
        }
    }

    fn pause_changed(&mut self, now: Millis, paused: bool, scope: Option<String>) {
        if paused {
            self.forced.clear();
        }
        self.record(now, if paused { "paused" } else { "resumed" }, None, scope);
        self.handle_timeout(now);
    }

    /// Lifts the holds that only the user can lift. Naming a message also approves it, and takes it
    /// out of review; without names, only the approved and held ones are meant.
    pub fn deliver_now(&mut self, now: Millis, keys: Option<&[MessageKey]>) -> Result<(), Failure> {
        self.holds.reset_back_off();
        self.consent.reconsider_auto_approve();
        self.step(now, |outbox| {
            let keys = match keys {
                Some(keys) => outbox.at_rest(keys),
                None => outbox.ledger.ready().iter().copied().collect(),
            };
            for key in keys {
                outbox.change(key, |row| (row.place, row.approved) = (Place::Held, true))?;
                outbox.audit_key("released", key, None);
                outbox.forced.insert(key);
            }
            Ok(())
        })
    }

    /// Drops those of `keys` that are not being handed over.
    pub fn discard(&mut self, now: Millis, keys: &[MessageKey]) -> Result<(), Failure> {
        self.step(now, |outbox| {
            outbox.at_rest(keys).into_iter().try_for_each(|it| outbox.settle(it, Fate::Discarded))
        })
    }

    /// The credential has died: so do its pin and every approval, and its messages go to review.
    ///
    /// If this fails, the store still holds them as approved, so the channel must close.
    pub fn revoke_credential(&mut self, now: Millis, stays_open: bool) -> Result<(), Failure> {
        self.consent.clear_approvals();
        (self.profile.pin, self.profile.open) = (None, stays_open);
        if let Some(flight) = &mut self.flight {
            flight.fallback = Some(ReviewReason::Revoked);
        }
        self.step(now, |outbox| {
            // Leftovers too, or a later `--resume` would deliver them.
            let leftover = Place::Review(ReviewReason::Leftover);
            for key in outbox.ledger.keys(|row| row.place == Place::Held || row.place == leftover) {
                outbox.settle(key, Fate::Review(ReviewReason::Revoked, None))?;
            }
            outbox.unapprove(|row| matches!(row.place, Place::InFlight(_)))?;
            outbox.save_profile()
        })
    }

    pub fn update_profile(
        &mut self,
        now: Millis,
        update: impl FnOnce(&mut Profile),
    ) -> Result<(), Failure> {
        update(&mut self.profile);
        self.step(now, Self::save_profile)
    }

    /// Tells every waiting sender that the channel is closing. Their messages stay stored.
    pub fn close(&mut self) {
        for waiter in self.waiters.drain().flat_map(|(_, waiters)| waiters) {
            let reply = Fate::Review(ReviewReason::Leftover, None).reply("", waiter.queued);
            let reply = reply.map_err(|error| error.retry_after(Duration::from_secs(1)));
            self.outputs.push_back(Output::Answer(waiter.ticket, reply));
        }
    }

    /// Brings the messages that await approval, and the open questions, in line with the decisions.
    pub(super) fn apply_consent(&mut self) -> store::Result<()> {
        let clients: Vec<ClientName> = self.ledger.unapproved().keys().cloned().collect();
        for client in clients {
            let is_waiting = |row: &Row| {
                row.place == Place::Held && !row.approved && row.header.client == client
            };
            match self.consent.approval(self.now, &client) {
                Approval::Allowed | Approval::Always => {
                    for key in self.ledger.keys(is_waiting) {
                        self.change(key, |row| row.approved = true)?;
                    }
                }
                Approval::NotNow | Approval::Never => {
                    for key in self.ledger.keys(is_waiting) {
                        self.settle(key, Fate::Review(ReviewReason::Denied, None))?;
                    }
                }
                // After a restart or a withdrawal, there is no connection to name.
                Approval::Undecided => {
                    self.consent.ask(self.now, PromptKind::Client, &client, || {
                        let first = self.ledger.rows().find(|row| is_waiting(row));
                        (String::new(), first.map_or("", |row| row.header.summary.as_str()))
                    })
                }
            }
        }
        let waiting = self.ledger.unapproved();
        self.consent
            .refresh(self.now, self.holds.chat().auto_approve, |it| waiting.contains_key(it));
        Ok(())
    }

    fn unapprove(&mut self, wanted: impl Fn(&Row) -> bool) -> store::Result<()> {
        let keys = self.ledger.keys(|row| row.approved && wanted(row));
        keys.into_iter().try_for_each(|key| self.change(key, |row| row.approved = false))
    }

    /// Those of `keys` that are held or under review, once each.
    fn at_rest(&self, keys: &[MessageKey]) -> Vec<MessageKey> {
        let keys: std::collections::HashSet<_> = keys.iter().collect();
        self.ledger
            .keys(|row| keys.contains(&row.header.key) && !matches!(row.place, Place::InFlight(_)))
    }

    /// Logs a decision. It holds whether or not the store can be written.
    fn record(&mut self, now: Millis, event: &str, client: Option<&str>, detail: Option<String>) {
        let entry = AuditEntry { time: now, detail, ..self.audit_entry(event, client) };
        self.outputs.push_back(Output::Audit(entry));
    }
}
