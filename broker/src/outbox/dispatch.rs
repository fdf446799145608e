//! Hands held messages over, one turn at a time, and follows each turn to its outcome.

use chatpipe_schema::{
    Mode,
    control::{HoldReason, MessageKey, ReviewReason},
};

use super::{Outbox, Ticket, holds::Want, settle::Fate, view::History};
use crate::{
    backend::{Activity, Outcome, Turn, TurnAttachment, TurnMessage},
    envelope,
    gates::paths,
    marker::Marker,
    message::{Body, Millis, Part},
    store::{self, Place},
    text,
};

/// The most that wrapping may add to one turn, whatever the number of messages.
const MAX_TURN_OVERHEAD: usize = 256 << 10;

/// The one turn whose fate is not settled.
#[derive(Clone)]
pub(super) struct Flight {
    marker: Marker,
    mode: Mode,
    phase: Phase,
    /// Where its messages go, rather than back to being held, if it was not sent.
    pub fallback: Option<ReviewReason>,
}

#[derive(Clone)]
enum Phase {
    /// The backend is working on it.
    Pending,
    /// The connection ended, so the next one must trace it.
    Lost,
    /// Its outcome is known, but not yet stored.
    Known(Outcome),
}

impl Flight {
    /// A turn that an earlier run left in flight.
    pub fn recovered(marker: Marker, fallback: Option<ReviewReason>) -> Self {
        Self { marker, mode: Mode::Queued, phase: Phase::Lost, fallback }
    }
}

impl<T: Ticket> Outbox<T> {
    /// The backend has finished a hand-over or a trace. Report the chat's state first.
    pub fn handle_outcome(&mut self, now: Millis, outcome: Outcome) {
        let Some(flight) = &mut self.flight else { return };
        match &outcome {
            Outcome::Delivered => self.holds.reset_back_off(),
            Outcome::NotSent(_) | Outcome::Refused(_) => self.holds.turn_declined(now, flight.mode),
            Outcome::Uncertain(_) | Outcome::Lost => {}
        }
        flight.phase = match outcome {
            Outcome::Lost => Phase::Lost,
            outcome => Phase::Known(outcome),
        };
        self.handle_timeout(now);
    }

    /// Whether the backend is working on a turn.
    pub fn is_handing_over(&self) -> bool {
        matches!(self.flight, Some(Flight { phase: Phase::Pending, .. }))
    }

    /// The marker to trace, if a lost turn can be looked for now.
    pub(super) fn start_trace(&mut self) -> Option<Marker> {
        let flight = self.flight.as_mut().filter(|it| matches!(it.phase, Phase::Lost))?;
        // A chat that is still loading would seem to lack the turn.
        if !self.holds.is_reachable() || self.holds.chat().activity == Activity::NotReady {
            return None;
        }
        flight.phase = Phase::Pending;
        Some(flight.marker.clone())
    }

    /// The mode of the turn that carries this message, if one does.
    pub(super) fn mode_in_flight(&self, key: MessageKey) -> Option<Mode> {
        let flight = self.flight.as_ref()?;
        matches!(self.ledger.get(key)?.place, Place::InFlight(_)).then_some(flight.mode)
    }

    /// Stores the outcome of the flight, if it is known.
    pub(super) fn land(&mut self) -> store::Result<()> {
        let is_known = |flight: &mut Flight| matches!(flight.phase, Phase::Known(_));
        let Some(Flight { phase: Phase::Known(outcome), mode, fallback, .. }) =
            self.flight.take_if(is_known)
        else {
            return Ok(());
        };
        let keys = self.ledger.in_flight();
        if outcome == Outcome::Delivered {
            for key in &keys[keys.len().saturating_sub(History::MAX_MESSAGES)..] {
                self.history.remember(&self.ledger[*key].header, self.store.body(*key)?.view());
            }
        }
        for key in keys {
            let review = |reason, why: &str| Fate::Review(reason, Some(why.to_owned()));
            let fate = match (&outcome, fallback) {
                (Outcome::Delivered, _) => Fate::Delivered(mode),
                (Outcome::Refused(why), _) => review(ReviewReason::Refused, why),
                (Outcome::Uncertain(why), _) => review(ReviewReason::Uncertain, why),
                (Outcome::Lost, _) => unreachable!("a lost flight has no known outcome"),
                (Outcome::NotSent(why), Some(reason)) => review(reason, why),
                (Outcome::NotSent(why), None) => {
                    // Later messages that stayed forced would overtake these.
                    self.forced.clear();
                    self.change(key, |row| row.place = Place::Held)?;
                    self.audit_key("returned", key, Some(why));
                    continue;
                }
            };
            self.settle(key, fate)?;
        }
        Ok(())
    }

    /// Why an approved message would be held now.
    pub(super) fn hold(&self, mode: Mode, forced: bool) -> Option<HoldReason> {
        let auto_approve_accepted = self.consent.accepts_auto_approve();
        let behind_flight = self.flight.is_some();
        self.holds.reason(self.now, Want { mode, forced, auto_approve_accepted, behind_flight })
    }

    /// Starts a turn, if the chat can take one and any message may go.
    pub(super) fn dispatch(&mut self) -> store::Result<()> {
        // A batch comes to nothing only when all of it went to review, so this ends.
        while let Some((mode, forced, keys)) = self.next_batch() {
            let mut messages = Vec::with_capacity(keys.len());
            let mut attachments = Vec::new();
            for key in keys {
                let mut body = self.store.body(key)?;
                match self.take_attachments(&mut body) {
                    Some(more) => {
                        attachments.extend(more);
                        messages.push((key, body));
                    }
                    None => self.settle(key, Fate::Review(ReviewReason::Attachment, None))?,
                }
            }
            if !messages.is_empty() {
                self.launch(mode, forced, messages, attachments)?;
            }
        }
        Ok(())
    }

    /// The oldest messages that may go now and fit one turn.
    fn next_batch(&self) -> Option<(Mode, bool, Vec<MessageKey>)> {
        let ready = self.ledger.ready();
        let steers = &self.staged.steers;
        let (mode, forced, keys) = if ready.is_empty() {
            return None;
        } else if self.hold(Mode::Queued, false).is_none() {
            (Mode::Queued, false, self.fit(ready.iter()))
        } else if !steers.is_empty() && self.hold(Mode::Steering, false).is_none() {
            (Mode::Steering, false, self.fit(steers.iter().filter(|key| ready.contains(key))))
        } else if !self.forced.is_empty() && self.hold(Mode::Queued, true).is_none() {
            (Mode::Queued, true, self.fit(self.forced.intersection(ready)))
        } else {
            return None;
        };
        (!keys.is_empty()).then_some((mode, forced, keys))
    }

    /// The first of `keys`, and those after it up to the first that would overfill a turn.
    fn fit<'a>(&self, keys: impl Iterator<Item = &'a MessageKey>) -> Vec<MessageKey> {
        let (mut text_bytes, mut bytes, mut attachments, mut overhead) = (0, 0, 0, 0);
        let fits = |(index, key): &(usize, MessageKey)| {
            let header = &self.ledger[*key].header;
            text_bytes += header.size.text_bytes;
            bytes += header.size.bytes;
            attachments += header.size.attachments;
            overhead += envelope::overhead(header);
            *index == 0
                || text_bytes <= self.limits.max_text_bytes
                    && bytes <= self.limits.max_frame_bytes
                    && attachments <= self.limits.max_attachments
                    && overhead <= MAX_TURN_OVERHEAD
        };
        keys.copied().enumerate().take_while(fits).map(|(_, key)| key).collect()
    }

    /// Takes out what the host attaches. `None` if a path has left the chat's folders.
    fn take_attachments(&self, body: &mut Body) -> Option<Vec<TurnAttachment>> {
        let mut attachments = Vec::new();
        for part in std::mem::take(&mut body.parts) {
            match part {
                Part::Path { path, directory } => {
                    let real = paths::resolve(&path, directory, self.holds.folders())?;
                    let attach =
                        if directory { TurnAttachment::Directory } else { TurnAttachment::File };
                    attachments.push(attach(real));
                }
                Part::Image { mime_type, data } => {
                    attachments.push(TurnAttachment::Image { mime_type, data });
                }
                Part::Text { .. } => body.parts.push(part),
            }
        }
        Some(attachments)
    }

    fn launch(
        &mut self,
        mode: Mode,
        forced: bool,
        messages: Vec<(MessageKey, Body)>,
        attachments: Vec<TurnAttachment>,
    ) -> store::Result<()> {
        let marker = Marker::random();
        let turn_name = format!("turn {marker}");
        for (key, _) in &messages {
            self.change(*key, |row| row.place = Place::InFlight(marker.clone()))?;
            self.audit_key("handedOver", *key, Some(&turn_name));
        }
        let letters: Vec<_> =
            messages.into_iter().map(|(key, body)| (&self.ledger[key].header, body)).collect();
        let envelope::Envelope { text, row } = envelope::wrap(&marker, &letters);
        let messages = (letters.into_iter())
            .map(|(header, body)| TurnMessage {
                id: header.id.to_string(),
                client: text::one_line(&header.client),
                label: header.label.clone(),
                text: body.text,
            })
            .collect();
        self.staged.turn = Some(Turn {
            marker: marker.clone(),
            text,
            row,
            mode,
            attachments,
            messages,
            forced,
            auto_approve_accepted: self.consent.accepts_auto_approve(),
        });
        self.flight = Some(Flight { marker, mode, phase: Phase::Pending, fallback: None });
        Ok(())
    }
}
