//! Follows a chat's running turn and queue, and how far each of our latest turns has come.
//!
//! It keeps no text and no history, so its size does not depend on the chat's length.

use std::collections::VecDeque;

use ahp_types::state::PendingMessageKind as Slot;

use super::protocol::{Chat, Message, OriginKind, PartKind, Pending, Turn, TurnState};
use crate::{backend::Outcome, marker::Marker};

/// Only the last of our turns can be in flight. The rest is slack for brokers with other stores.
const REMEMBERED: usize = 32;

#[derive(Default)]
pub struct Turns {
    /// The id of the running turn.
    pub active: Option<String>,
    /// How the last turn ended.
    pub ending: Ending,
    pub queued: Vec<Waiting>,
    pub steering: Option<Waiting>,
    pub user_turns: u64,
    pub rollbacks: u32,
    /// Whether the agent starts a turn for each steer that it takes. If not, as the protocol has
    /// it, the host removes a steer when it joins the running turn.
    steers_start_turns: bool,
    ours: VecDeque<Ours>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    Complete,
    Stopped,
    Failed,
    /// It failed, and the host runs nothing from its queue until another turn completes.
    Stuck,
}

/// A message in the host's queue or its one steering slot.
pub struct Waiting {
    pub id: String,
    pub marker: Option<Marker>,
}

/// One of our turns.
pub struct Ours {
    marker: Marker,
    pub stage: Stage,
    /// Whether the host was seen to treat it as the user's own message.
    pub unsigned: bool,
}

#[derive(PartialEq)]
pub enum Stage {
    /// It is in the queue or the steering slot, under this id.
    Pending(Slot, String),
    /// It has left its slot, but the agent may still have it.
    Unseen,
    /// The host removed the steer because the user stopped the turn that it was to join.
    DroppedByStop,
    /// It is the running turn or part of it, and the model has said nothing since.
    Running {
        turn: String,
        model_called: bool,
    },
    Settled(Outcome),
}

impl Turns {
    pub fn new(chat: &Chat, provider: &str) -> Self {
        let steers_start_turns = matches!(provider, "copilotcli" | "codex");
        let mut turns = Self { steers_start_turns, ..Self::default() };
        chat.turns.iter().chain(&chat.active_turn).for_each(|turn| turns.replay(turn));
        let steering = chat.steering_message.iter().map(|pending| (Slot::Steering, pending));
        let queued = chat.queued_messages.iter().map(|pending| (Slot::Queued, pending));
        for (slot, Pending { id, message }) in steering.chain(queued) {
            turns.set_pending(slot, id.clone(), message);
        }
        // Restored history has lost its origins, so only live events show a lost signature.
        turns.ours.iter_mut().for_each(|ours| ours.unsigned = false);
        turns
    }

    fn replay(&mut self, turn: &Turn) {
        self.start(turn.id.clone(), &turn.message, None);
        if turn.usage.is_some() {
            self.model_called(&turn.id);
        }
        if turn.response_parts.iter().any(|part| part.kind == PartKind::FromModel) {
            self.model_spoke(&turn.id);
        }
        let resumable = turn.response_parts.last().is_some_and(|part| part.resumable);
        match turn.state {
            Some(TurnState::Complete) => self.end(&turn.id, Ending::Complete),
            Some(TurnState::Cancelled) => self.end(&turn.id, Ending::Stopped),
            Some(TurnState::Failed) => self.end(&turn.id, Ending::failed(resumable)),
            None => {}
        }
    }

    pub fn find(&self, marker: &Marker) -> Option<&Ours> {
        self.ours.iter().find(|ours| ours.marker == *marker)
    }

    /// Whether a message that is not ours waits in the host.
    pub fn others_wait(&self) -> bool {
        self.queued.iter().chain(&self.steering).any(|waiting| waiting.marker.is_none())
    }

    pub fn set_pending(&mut self, slot: Slot, id: String, message: &Message) {
        let waiting = Waiting { id: id.clone(), marker: message.opening.marker.clone() };
        if slot == Slot::Steering {
            let replaced = self.steering.replace(waiting).filter(|old| old.id != id);
            self.advance(replaced.and_then(|old| old.marker), Stage::Unseen);
        } else if let Some(same) = self.queued.iter_mut().find(|old| old.id == id) {
            *same = waiting;
        } else {
            self.queued.push(waiting);
        }
        // A window that shows the chat may set a pending message again, in its own way.
        if message.opening.marker.as_ref().is_some_and(|marker| self.find(marker).is_none()) {
            self.record(message, Stage::Pending(slot, id));
        }
    }

    pub fn remove_pending(&mut self, id: &str, by_host: bool) {
        let Some((slot, Waiting { marker, .. })) = self.take_pending(id) else { return };
        let stage = match (slot, by_host, &self.active) {
            (Slot::Queued, false, _) => {
                Stage::Settled(Outcome::NotSent("the chat was no longer free".to_owned()))
            }
            (Slot::Steering, true, Some(turn)) if !self.steers_start_turns => {
                Stage::Running { turn: turn.clone(), model_called: false }
            }
            (Slot::Steering, true, None)
                if self.steers_start_turns && self.ending == Ending::Stopped =>
            {
                Stage::DroppedByStop
            }
            _ => Stage::Unseen,
        };
        self.advance(marker, stage);
    }

    fn take_pending(&mut self, id: &str) -> Option<(Slot, Waiting)> {
        if let Some(steer) = self.steering.take_if(|waiting| waiting.id == id) {
            return Some((Slot::Steering, steer));
        }
        let index = self.queued.iter().position(|waiting| waiting.id == id)?;
        Some((Slot::Queued, self.queued.remove(index)))
    }

    pub fn start(&mut self, turn: String, message: &Message, pending_id: Option<&str>) {
        self.settle(|_| Outcome::Uncertain("another turn replaced it".to_owned()));
        if let Some((_, waiting)) = pending_id.and_then(|id| self.take_pending(id)) {
            self.advance(waiting.marker, Stage::Unseen);
        }
        self.user_turns += u64::from(message.is_users());
        self.active = Some(turn.clone());
        self.record(message, Stage::Running { turn, model_called: false });
    }

    /// The host counted tokens for the turn. That alone may be a late count of the turn before.
    pub fn model_called(&mut self, id: &str) {
        for ours in &mut self.ours {
            if let Stage::Running { turn, model_called } = &mut ours.stage {
                *model_called |= turn == id;
            }
        }
    }

    /// Returns whether this settled one of our turns.
    pub fn model_spoke(&mut self, id: &str) -> bool {
        self.active.as_deref() == Some(id) && self.settle(|_| Outcome::Delivered)
    }

    pub fn end(&mut self, id: &str, ending: Ending) {
        if self.active.take_if(|active| active == id).is_none() {
            return;
        }
        self.ending = ending;
        self.settle(|model_called| {
            Outcome::Uncertain(match ending {
                Ending::Complete if model_called => return Outcome::Delivered,
                Ending::Complete => "the turn ended with no sign of the model".to_owned(),
                Ending::Stopped => "the turn was stopped before the model answered".to_owned(),
                _ => "the turn failed before the model answered".to_owned(),
            })
        });
    }

    pub fn roll_back(&mut self) {
        self.settle(|_| Outcome::Uncertain("the chat was rolled back".to_owned()));
        self.active = None;
        self.ending = Ending::Complete;
        self.rollbacks += 1;
    }

    /// Settles whatever of ours is running, and returns whether there was any.
    fn settle(&mut self, outcome: impl Fn(bool) -> Outcome) -> bool {
        let mut any = false;
        for ours in &mut self.ours {
            if let Stage::Running { model_called, .. } = ours.stage {
                ours.stage = Stage::Settled(outcome(model_called));
                any = true;
            }
        }
        any
    }

    fn advance(&mut self, marker: Option<Marker>, stage: Stage) {
        let pending = |ours: &&mut Ours| matches!(ours.stage, Stage::Pending(..));
        let mut candidates = self.ours.iter_mut().filter(pending);
        if let Some(ours) = candidates.find(|ours| Some(&ours.marker) == marker.as_ref()) {
            ours.stage = stage;
        }
    }

    fn record(&mut self, message: &Message, stage: Stage) {
        let Some(marker) = message.opening.marker.clone() else { return };
        self.forget(&marker);
        if self.ours.len() == REMEMBERED {
            self.ours.pop_front();
        }
        let unsigned = message.origin.kind != OriginKind::SystemNotification;
        self.ours.push_back(Ours { marker, stage, unsigned });
    }

    pub fn forget(&mut self, marker: &Marker) {
        self.ours.retain(|ours| ours.marker != *marker);
    }
}

impl Ending {
    pub fn failed(resumable: bool) -> Self {
        if resumable { Self::Stuck } else { Self::Failed }
    }
}
