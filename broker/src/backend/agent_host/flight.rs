//! Decides what became of one turn, and takes it back if it must not wait in the host.
//!
//! A turn is only ever offered as a pending message. Starting one outright would erase a turn that
//! the user began a moment earlier.

use std::{path::Path, time::Duration};

use ahp_types::{
    actions::{
        ChatPendingMessageRemovedAction, ChatPendingMessageSetAction, ChatTurnCancelledAction,
        StateAction,
    },
    state::{
        AgentSelection, Message, MessageAttachment, MessageEmbeddedResourceAttachment, MessageKind,
        MessageOrigin, MessageResourceAttachment, PendingMessageKind as Slot,
    },
};
use chatpipe_schema::Mode;
use tokio::time::Instant;
use url::Url;

use super::{
    connection::ANSWER_TIMEOUT,
    mirror::Mirror,
    turns::{Ending, Stage, Turns},
};
use crate::{
    backend::{Outcome, Turn, TurnAttachment},
    marker::Marker,
    text::escape_markdown,
};

/// How long a message may wait on a chat that runs nothing. A sound host starts it at once.
const START_TIMEOUT: Duration = Duration::from_secs(30);

/// Stop discards only a steer that has reached the agent. One that is still on its way there is
/// reported as removed too, yet rides along with the next turn. The way takes tens of milliseconds.
const STEER_TRANSIT: Duration = Duration::from_secs(2);

pub const UNSIGNED: &str = "this VS Code would show it as the user's own message";

/// The action that offers `turn` to the chat.
pub fn offer(turn: Turn, mirror: &Mirror) -> StateAction {
    // Behind a resumable error the queue stands still, while a steer starts a turn of its own.
    let steers = turn.mode == Mode::Steering || mirror.turns.ending == Ending::Stuck;
    let label = ("vscode.chat.systemInitiatedLabel".to_owned(), escape_markdown(&turn.row).into());
    let attachments: Vec<_> = turn.attachments.into_iter().filter_map(attachment).collect();
    StateAction::ChatPendingMessageSet(ChatPendingMessageSetAction {
        kind: if steers { Slot::Steering } else { Slot::Queued },
        id: format!("chatpipe-{}", turn.marker),
        message: Message {
            text: turn.text,
            origin: MessageOrigin { kind: MessageKind::SystemNotification },
            attachments: Some(attachments).filter(|all| !all.is_empty()),
            model: None,
            agent: mirror.choices.agent().map(|uri| AgentSelection { uri: uri.clone() }),
            meta: Some([label].into_iter().collect()),
        },
    })
}

fn attachment(attachment: TurnAttachment) -> Option<MessageAttachment> {
    let resource = |path: &Path, display_kind: &str| {
        Some(MessageAttachment::Resource(MessageResourceAttachment {
            label: crate::text::one_line(
                &path.file_name().unwrap_or(path.as_ref()).to_string_lossy(),
            ),
            display_kind: Some(display_kind.to_owned()),
            uri: Url::from_file_path(path).ok()?.into(),
            range: None,
            meta: None,
            size_hint: None,
            content_type: None,
            nonce: None,
            selection: None,
        }))
    };
    match attachment {
        TurnAttachment::File(path) => resource(&path, "document"),
        TurnAttachment::Directory(path) => resource(&path, "directory"),
        TurnAttachment::Image { mime_type, data } => {
            Some(MessageAttachment::EmbeddedResource(MessageEmbeddedResourceAttachment {
                label: "image".to_owned(),
                display_kind: Some("image".to_owned()),
                content_type: mime_type,
                data,
                range: None,
                meta: None,
                selection: None,
            }))
        }
    }
}

/// One turn whose fate somebody awaits.
pub struct Flight {
    marker: Marker,
    /// The number of the action that offered it. A turn that is only traced has none.
    offer: Option<u64>,
    rejection: Option<String>,
    /// Whether the host's echo of the offer had lost the signature.
    pub echo_unsigned: bool,
    withdrawn: bool,
    cancelled: bool,
    /// When it was first seen in the steering slot.
    steering_since: Option<Instant>,
    /// When the present wait began, if it is one that must end.
    waiting_since: Option<Instant>,
    /// When to poll again if no event comes first.
    pub deadline: Option<Instant>,
}

/// What the link must do for a flight.
pub enum Step {
    Wait,
    Dispatch(Box<StateAction>),
    Done(Outcome),
    /// The host ignores us. Only a new connection can tell what it has.
    HangUp,
}

impl Flight {
    pub fn new(marker: Marker, offer: Option<u64>) -> Self {
        Self {
            marker,
            offer,
            rejection: None,
            echo_unsigned: false,
            withdrawn: false,
            cancelled: false,
            steering_since: None,
            waiting_since: None,
            deadline: None,
        }
    }

    /// Takes the host's verdict on our action with this number, once the mirror has it too.
    pub fn handle_echo(&mut self, sequence: u64, rejection: Option<String>, turns: &Turns) {
        if self.offer == Some(sequence) {
            self.rejection = rejection;
            self.echo_unsigned = turns.find(&self.marker).is_some_and(|ours| ours.unsigned);
            self.waiting_since = None;
        }
    }

    pub fn poll(&mut self, mirror: &Mirror, now: Instant) -> Step {
        let turns = &mirror.turns;
        let uncertain = |why: &str| Step::Done(Outcome::Uncertain(why.to_owned()));
        let Some(ours) = turns.find(&self.marker) else {
            return match (self.offer, self.rejection.take()) {
                (None, _) => uncertain("the chat has no trace of it"),
                _ if mirror.deleted => Step::Done(Outcome::NotSent("the chat was deleted".into())),
                (_, Some(why)) => {
                    Step::Done(Outcome::Refused(format!("VS Code refused it: {why}")))
                }
                _ => self.hang_up_if_ignored(now),
            };
        };
        match &ours.stage {
            Stage::Settled(Outcome::NotSent(_)) if ours.unsigned => {
                Step::Done(Outcome::Refused(UNSIGNED.to_owned()))
            }
            Stage::Settled(Outcome::Uncertain(_)) if ours.unsigned => uncertain(UNSIGNED),
            Stage::Settled(outcome) => Step::Done(outcome.clone()),
            _ if mirror.deleted => uncertain("the chat was deleted"),
            Stage::Running { turn, .. } if ours.unsigned && !self.cancelled => {
                self.cancelled = true;
                let stop =
                    ChatTurnCancelledAction { turn_id: turn.clone(), duration: 0, meta: None };
                Step::Dispatch(Box::new(StateAction::ChatTurnCancelled(stop)))
            }
            Stage::Running { .. } => self.wait(),
            Stage::Pending(..) if self.withdrawn => self.hang_up_if_ignored(now),
            // Any change to the queue, a withdrawal too, would restart what the user has stopped.
            Stage::Pending(..) if is_stopped_with_a_queue(turns) => self.wait(),
            Stage::Pending(slot, id) => {
                let must_leave = match slot {
                    _ if ours.unsigned => true,
                    Slot::Steering if turns.active.is_some() => {
                        self.steering_since.get_or_insert(now);
                        return self.wait();
                    }
                    Slot::Steering => false,
                    // Left behind other work, it would run whatever had become of the chat by then.
                    Slot::Queued => {
                        turns.active.is_some()
                            || turns.others_wait()
                            || turns.ending == Ending::Stuck
                    }
                };
                if must_leave || self.has_waited(START_TIMEOUT, now) {
                    self.withdraw(*slot, id)
                } else {
                    Step::Wait
                }
            }
            Stage::DroppedByStop
                if self.steering_since.is_some_and(|since| now >= since + STEER_TRANSIT) =>
            {
                Step::Done(Outcome::NotSent("the user stopped the turn".to_owned()))
            }
            Stage::DroppedByStop => uncertain("the user stopped the turn just as it was joining"),
            Stage::Unseen if turns.active.is_some() => self.wait(),
            Stage::Unseen if self.withdrawn || self.has_waited(START_TIMEOUT, now) => {
                uncertain("VS Code took it, but started no turn for it")
            }
            Stage::Unseen => Step::Wait,
        }
    }

    fn withdraw(&mut self, kind: Slot, id: &str) -> Step {
        self.withdrawn = true;
        self.waiting_since = None;
        let removal = ChatPendingMessageRemovedAction { kind, id: id.to_owned() };
        Step::Dispatch(Box::new(StateAction::ChatPendingMessageRemoved(removal)))
    }

    /// Waits for as long as the agent or the user takes.
    fn wait(&mut self) -> Step {
        (self.waiting_since, self.deadline) = (None, None);
        Step::Wait
    }

    fn hang_up_if_ignored(&mut self, now: Instant) -> Step {
        if self.has_waited(ANSWER_TIMEOUT, now) { Step::HangUp } else { Step::Wait }
    }

    fn has_waited(&mut self, limit: Duration, now: Instant) -> bool {
        let deadline = *self.waiting_since.get_or_insert(now) + limit;
        self.deadline = Some(deadline);
        now >= deadline
    }
}

fn is_stopped_with_a_queue(turns: &Turns) -> bool {
    turns.active.is_none() && turns.ending == Ending::Stopped && turns.others_wait()
}

#[cfg(test)]
mod tests;
