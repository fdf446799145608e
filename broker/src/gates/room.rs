//! Shares the outbox's room, so that no client can take it all.

use std::{
    iter::Sum,
    ops::{Add, Sub},
    time::Duration,
};

use chatpipe_schema::{ErrorKind, Limits, RpcError};

/// The clients that the user has not approved share this fraction of the room between them.
const UNAPPROVED_SHARE: usize = 4;

/// Messages under review may fill this many outboxes before new ones are refused.
const REVIEW_OUTBOXES: usize = 5;

/// An amount of messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Load {
    pub count: usize,
    pub bytes: usize,
}

impl Load {
    /// One message.
    pub fn of(bytes: usize) -> Self {
        Self { count: 1, bytes }
    }
}

impl Add for Load {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { count: self.count + other.count, bytes: self.bytes + other.bytes }
    }
}

impl Sub for Load {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        let count = self.count.saturating_sub(other.count);
        Self { count, bytes: self.bytes.saturating_sub(other.bytes) }
    }
}

impl Sum for Load {
    fn sum<I: Iterator<Item = Self>>(loads: I) -> Self {
        loads.fold(Self::default(), Add::add)
    }
}

/// What the outbox would hold if it took one more message.
pub(crate) struct Demand {
    /// The sender's messages.
    pub own: Load,
    /// Everyone's.
    pub all: Load,
    /// Those that await approval, if the new one would.
    pub unapproved: Option<Load>,
    /// Those under review.
    pub review: Load,
}

pub(crate) fn check(demand: &Demand, limits: &Limits) -> Result<(), RpcError> {
    let room = |scale: &dyn Fn(usize) -> usize| Load {
        count: scale(limits.max_held),
        bytes: scale(limits.max_held_bytes),
    };
    let review_room = room(&|most| most.saturating_mul(REVIEW_OUTBOXES));
    let unapproved_room = room(&|most| most.div_ceil(UNAPPROVED_SHARE));
    if demand.review.count > review_room.count || demand.review.bytes > review_room.bytes {
        Err(full("Ask the user to deliver or discard the messages left for review."))
    } else if !fits(demand.own, demand.all, room(&|most| most)) {
        Err(full("Try again later, or use `topic` so that newer messages replace older ones."))
    } else if demand.unapproved.is_some_and(|load| !fits(demand.own, load, unapproved_room)) {
        Err(full("Ask the user to approve this client, then try again."))
    } else {
        Ok(())
    }
}

/// The error for an outbox with no room.
pub(crate) fn full(hint: &str) -> RpcError {
    RpcError::new(ErrorKind::QueueFull, "no room for more held messages", hint)
        .retry_after(Duration::from_secs(1))
}

/// A client's first message needs only to fit. After that it must leave a third of what it holds.
fn fits(own: Load, all: Load, room: Load) -> bool {
    let fair = |own: usize, free: usize| own <= free.saturating_mul(3);
    let free = room - all;
    all.count <= room.count
        && all.bytes <= room.bytes
        && (own.count <= 1 || fair(own.count, free.count) && fair(own.bytes, free.bytes))
}
