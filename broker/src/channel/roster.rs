//! Who is connected to a channel, and who has to go when there are too many.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use chatpipe_schema::{ErrorKind, RpcError};
use tokio::sync::oneshot;

use crate::message::ClientName;

/// The most connections that have not yet sent `initialize`.
const MAX_STRANGERS: usize = 64;

/// Names one connection. Later ones have higher numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Seat(u64);

/// Tells a connection why it must end.
pub(super) type Dismissal = oneshot::Receiver<RpcError>;

struct Member {
    client: ClientName,
    last_active: u64,
    dismiss: oneshot::Sender<RpcError>,
}

#[derive(Default)]
pub(super) struct Roster {
    strangers: BTreeMap<Seat, oneshot::Sender<RpcError>>,
    members: HashMap<Seat, Member>,
    /// Rises with every arrival and request.
    clock: u64,
}

impl Roster {
    /// Seats a new connection, in place of the oldest stranger if need be.
    pub fn arrive(&mut self) -> (Seat, Dismissal) {
        if self.strangers.len() >= MAX_STRANGERS
            && let Some((_, oldest)) = self.strangers.pop_first()
        {
            _ = oldest.send(crowded());
        }
        self.clock += 1;
        let (dismiss, dismissal) = oneshot::channel();
        self.strangers.insert(Seat(self.clock), dismiss);
        (Seat(self.clock), dismissal)
    }

    /// Makes a stranger a member. Past `most`, the client with the most connections loses its
    /// idlest, so idle connections can never lock a new client out. False if it was dismissed.
    pub fn enrol(&mut self, seat: Seat, client: &ClientName, most: usize) -> bool {
        let Some(dismiss) = self.strangers.remove(&seat) else { return false };
        if self.members.len() >= most {
            let counts = self.counts();
            let rank = |member: &Member| (counts[&member.client], u64::MAX - member.last_active);
            let victim = self.members.iter().max_by_key(|(_, member)| rank(member));
            if let Some(victim) = victim.map(|(seat, _)| *seat) {
                _ = self.members.remove(&victim).map(|member| member.dismiss.send(crowded()));
            }
        }
        self.members.insert(seat, Member { client: client.clone(), last_active: 0, dismiss });
        self.touch(seat)
    }

    /// Notes that a member is active. False if it was dismissed, and must not be served.
    pub fn touch(&mut self, seat: Seat) -> bool {
        self.clock += 1;
        self.members.get_mut(&seat).map(|member| member.last_active = self.clock).is_some()
    }

    pub fn leave(&mut self, seat: Seat) {
        self.strangers.remove(&seat);
        self.members.remove(&seat);
    }

    pub fn dismiss_all(&mut self, why: &RpcError) {
        let members = self.members.drain().map(|(_, member)| member.dismiss);
        for dismiss in members.chain(std::mem::take(&mut self.strangers).into_values()) {
            _ = dismiss.send(why.clone());
        }
    }

    /// How many connections each client has.
    pub fn counts(&self) -> BTreeMap<ClientName, usize> {
        let mut counts = BTreeMap::new();
        for member in self.members.values() {
            *counts.entry(member.client.clone()).or_default() += 1;
        }
        counts
    }
}

fn crowded() -> RpcError {
    let hint = "Close the connections that you do not use, and connect again.";
    RpcError::new(ErrorKind::RateLimited, "too many connections", hint)
        .retry_after(Duration::from_millis(100))
}
