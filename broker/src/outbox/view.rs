//! What the user sees of an outbox.

use std::collections::{BTreeMap, VecDeque};

use chatpipe_schema::{
    Mode,
    control::{ChannelState, ClientState, Failure, HoldReason, MessageInfo, MessageKey},
};

use super::{Outbox, Ticket};
use crate::{
    backend::Activity,
    message::{ClientName, Header},
    store::{Place, Profile},
    text,
};

/// The last delivered messages. The chat shows only their labels, and the store has erased them.
#[derive(Default)]
pub(super) struct History {
    messages: VecDeque<(Header, String)>,
    bytes: usize,
}

impl History {
    pub const MAX_MESSAGES: usize = 200;
    const MAX_BYTES: usize = 1 << 20;

    pub fn remember(&mut self, header: &Header, text: String) {
        // A step that failed and is tried again brings the same messages.
        if self.text(header.key).is_some() {
            return;
        }
        self.bytes += text.len();
        while self.messages.len() >= Self::MAX_MESSAGES || self.bytes > Self::MAX_BYTES {
            let Some((_, oldest)) = self.messages.pop_front() else { break };
            self.bytes -= oldest.len();
        }
        self.messages.push_back((header.clone(), text));
    }

    fn text(&self, key: MessageKey) -> Option<&String> {
        self.messages.iter().find(|(header, _)| header.key == key).map(|(_, text)| text)
    }
}

impl<T: Ticket> Outbox<T> {
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// A held, reviewed or recently delivered message's whole text.
    pub fn view(&self, key: MessageKey) -> Result<Option<String>, Failure> {
        if self.ledger.get(key).is_none() {
            return Ok(self.history.text(key).cloned());
        }
        let body = self.store.body(key).map_err(|error| error.failure(self.store.path()))?;
        Ok(Some(body.view()))
    }

    /// The channel's state, less its name and pin. `connections` counts them by client.
    pub fn state(&self, mut connections: BTreeMap<ClientName, usize>) -> ChannelState {
        let hold = |forced| match self.store_failure {
            Some(_) => Some(HoldReason::Store),
            None => self.hold(Mode::Queued, forced),
        };
        let (usual_hold, forced_hold) = (hold(false), hold(true));
        let (mut held, mut review) = (Vec::new(), Vec::new());
        for row in self.ledger.rows() {
            let hold = match row.place {
                Place::Review(reason) => {
                    review.push(MessageInfo { review: Some(reason), ..row.header.info() });
                    continue;
                }
                Place::InFlight(_) => Some(HoldReason::Sending),
                Place::Held if !row.approved => Some(HoldReason::Approval),
                Place::Held if self.forced.contains(&row.header.key) => forced_hold,
                Place::Held => usual_hold,
            };
            held.push(MessageInfo { hold, ..row.header.info() });
        }
        for client in self.consent.clients().chain(self.ledger.loads().keys().cloned()) {
            connections.entry(client).or_default();
        }
        let clients = connections.into_iter().map(|(client, connections)| ClientState {
            name: client.to_string(),
            display: text::one_line(&client),
            approval: self.consent.approval(self.now, &client),
            steering: self.consent.may_steer(&client),
            connections,
        });
        let mut chat = self.profile.chat.clone();
        chat.busy = matches!(self.holds.chat().activity, Activity::Busy | Activity::NeedsInput);
        ChannelState {
            chat,
            name: String::new(),
            pinned: false,
            callers: self.profile.callers,
            paused: self.holds.paused || self.holds.rewound,
            hold: usual_hold,
            problem: self.store_failure.as_ref().map(|(failure, _)| failure.clone()),
            clients: clients.collect(),
            prompts: self.consent.prompts(),
            held,
            review,
            delivered: self.history.messages.iter().map(|(header, _)| header.info()).collect(),
        }
    }
}
