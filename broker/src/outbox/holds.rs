//! Why a chat cannot be given a turn now.

use std::{collections::VecDeque, path::PathBuf};

use chatpipe_schema::{Mode, control::HoldReason};

use crate::{
    backend::{Activity, ChatState, Standing},
    message::Millis,
};

const BUDGET_PERIOD: Millis = 60 * 60 * 1000;

/// The waits after the second, and after many, turns in a row that the host did not take.
const SHORTEST_BACK_OFF: Millis = 250;
const LONGEST_BACK_OFF: Millis = 30_000;

/// The chat's state and the user's pauses.
#[derive(Default)]
pub(super) struct Holds {
    /// The last state seen, which may be from a connection that has ended.
    chat: ChatState,
    reachable: bool,
    pub paused: bool,
    pub all_paused: bool,
    /// Set by a rollback or a move, until the user resumes.
    pub rewound: bool,
    wake_budget: usize,
    /// When we started each of the latest turns since the user's last.
    wakes: VecDeque<Millis>,
    declined_turns: u32,
    retry_at: Millis,
}

/// What a new state means beyond itself.
pub(super) struct Change {
    pub was_stopped: bool,
}

/// What is asked of the chat.
#[derive(Clone, Copy)]
pub(super) struct Want {
    pub mode: Mode,
    /// The user said "deliver now".
    pub forced: bool,
    pub auto_approve_accepted: bool,
    /// An earlier turn's fate is not known yet.
    pub behind_flight: bool,
}

impl Holds {
    pub fn new(wake_budget: u32) -> Self {
        Self { wake_budget: wake_budget as usize, ..Self::default() }
    }

    pub fn chat(&self) -> &ChatState {
        &self.chat
    }

    pub fn folders(&self) -> &[PathBuf] {
        &self.chat.folders
    }

    pub fn is_reachable(&self) -> bool {
        self.reachable
    }

    pub fn observe(&mut self, chat: Option<ChatState>) -> Change {
        self.reachable = chat.is_some();
        let Some(mut chat) = chat else {
            // The next link counts rollbacks from zero.
            self.chat.rollbacks = 0;
            return Change { was_stopped: false };
        };
        if chat.activity == Activity::NotReady {
            // A host that is still loading the chat may not know these yet.
            chat.user_turns = chat.user_turns.max(self.chat.user_turns);
            if chat.folders.is_empty() {
                chat.folders.clone_from(&self.chat.folders);
            }
        }
        let old = std::mem::replace(&mut self.chat, chat);
        let new = &self.chat;
        if new.user_turns > old.user_turns {
            self.wakes.clear();
        }
        let moved = old.folders.iter().any(|folder| !new.folders.contains(folder));
        self.rewound |= moved || new.rollbacks > old.rollbacks;
        Change { was_stopped: new.activity == Activity::Stopped && old.activity != new.activity }
    }

    /// The reason that matters most to the user, or `None` if the turn can go.
    pub fn reason(&self, now: Millis, want: Want) -> Option<HoldReason> {
        let chat = &self.chat;
        let steers = want.mode == Mode::Steering && chat.steering_room;
        let liftable = !want.forced;
        [
            (liftable && (self.paused || self.all_paused), HoldReason::Paused),
            (liftable && self.rewound, HoldReason::Rewound),
            (!self.reachable, HoldReason::Unreachable),
            (chat.standing != Standing::Active, HoldReason::Archived),
            (chat.activity == Activity::NotReady, HoldReason::NotReady),
            (chat.auto_approve && !want.auto_approve_accepted, HoldReason::AutoApprove),
            (chat.activity == Activity::NeedsInput, HoldReason::NeedsInput),
            (chat.activity == Activity::Busy && !steers || want.behind_flight, HoldReason::Busy),
            (chat.user_queue, HoldReason::UserQueue),
            (liftable && chat.activity == Activity::Stopped, HoldReason::Stopped),
            (liftable && chat.activity == Activity::Failed, HoldReason::Failed),
            (liftable && now < self.budget_renewal(), HoldReason::WakeBudget),
            (now < self.retry_at, HoldReason::NotReady),
        ]
        .into_iter()
        .find_map(|(applies, reason)| applies.then_some(reason))
    }

    /// When the next hold that time alone lifts will end.
    pub fn next_release(&self, now: Millis) -> Option<Millis> {
        [self.budget_renewal(), self.retry_at].into_iter().filter(|time| *time > now).min()
    }

    /// A turn was handed over.
    pub fn count_turn(&mut self, now: Millis, mode: Mode) {
        if mode == Mode::Queued && self.wake_budget > 0 {
            if self.wakes.len() > self.wake_budget {
                self.wakes.pop_front();
            }
            self.wakes.push_back(now);
        }
    }

    /// The host did not take the last turn. Once is a lost race, and costs no wait.
    pub fn turn_declined(&mut self, now: Millis, mode: Mode) {
        if mode == Mode::Queued {
            self.wakes.pop_back();
        }
        if let Some(doublings) = self.declined_turns.checked_sub(1) {
            self.retry_at = now + LONGEST_BACK_OFF.min(SHORTEST_BACK_OFF << doublings.min(16));
        }
        self.declined_turns = self.declined_turns.saturating_add(1);
    }

    /// The host took a turn, or the user wants another try now.
    pub fn reset_back_off(&mut self) {
        (self.declined_turns, self.retry_at) = (0, 0);
    }

    /// When the budget next allows a turn. It is in the past unless the budget is spent.
    fn budget_renewal(&self) -> Millis {
        let oldest_counted = self.wakes.len().checked_sub(self.wake_budget);
        oldest_counted.and_then(|index| self.wakes.get(index)).map_or(0, |it| it + BUDGET_PERIOD)
    }
}
