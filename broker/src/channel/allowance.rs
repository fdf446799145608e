//! Bounds the memory that long lines take, across all of a broker's connections.

use std::{sync::Arc, time::Duration};

use chatpipe_schema::{ErrorKind, RpcError};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout},
};

/// The longest line before `initialize`.
pub(super) const SHORT_LINE: usize = 64 << 10;

/// Two more bytes than a line may have: its line ending.
const LINE_ENDING: usize = 2;

/// For each class of long line: the length past which it starts, and how many may be arriving.
const CLASSES: [(usize, usize); 2] = [(SHORT_LINE, 8), (1 << 20, 1)];

/// How long a line waits for its turn, and how long it may then take to arrive.
const PATIENCE: Duration = Duration::from_secs(30);

/// How long a line that keeps others waiting may go without a byte.
const STALL: Duration = Duration::from_secs(3);

/// The turns that connections take at receiving a long line.
pub(crate) struct LongLines([Arc<Semaphore>; CLASSES.len()]);

impl Default for LongLines {
    fn default() -> Self {
        Self(CLASSES.map(|(_, count)| Arc::new(Semaphore::new(count))))
    }
}

/// One connection's right to buffer the line that it is receiving.
#[derive(Default)]
pub(super) struct Allowance {
    permits: Vec<OwnedSemaphorePermit>,
    granted: Option<Instant>,
}

impl Allowance {
    /// Waits until more than `pending` bytes may be buffered, and returns how many, given `limit`.
    pub async fn extend(
        &mut self,
        turns: &LongLines,
        pending: usize,
        limit: usize,
    ) -> Result<usize, RpcError> {
        while let Some((length, _)) = CLASSES.get(self.permits.len()).filter(|it| it.0 < limit) {
            if pending < length + LINE_ENDING {
                return Ok(length + LINE_ENDING);
            }
            let turn = timeout(PATIENCE, turns.0[self.permits.len()].clone().acquire_owned());
            let permit = turn.await.map_err(|_| slow("too many long lines are arriving"))?;
            self.permits.push(permit.expect("the semaphore is never closed"));
            self.granted = Some(Instant::now());
        }
        Ok(limit.saturating_add(LINE_ENDING))
    }

    /// When the next read must be over, if a long line is arriving.
    pub fn deadline(&self) -> Option<Instant> {
        self.granted.map(|granted| (granted + PATIENCE).min(Instant::now() + STALL))
    }

    /// Gives the turn up, unless `pending` bytes still need it.
    pub fn release(&mut self, pending: usize) {
        if pending < SHORT_LINE {
            *self = Self::default();
        }
    }
}

/// The error for a long line that did not get through in time.
pub(super) fn slow(message: &str) -> RpcError {
    let hint = "Connect again, and write the whole line at once.";
    RpcError::new(ErrorKind::RateLimited, message, hint).retry_after(Duration::from_secs(1))
}
