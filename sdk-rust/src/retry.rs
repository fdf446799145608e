//! Decides whether, and after what pause, a failed call is tried again.

use std::time::Duration;

use tokio::time::Instant;

use crate::{Error, ErrorKind, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// The failures of one call.
pub(crate) struct Retry {
    period: Duration,
    first_failure: Option<Instant>,
    pause: Duration,
    /// The failure of an attempt that may have reached the broker.
    doubt: Option<Error>,
}

impl Retry {
    pub fn new(period: Duration) -> Self {
        Self { period, first_failure: None, pause: FIRST_PAUSE, doubt: None }
    }

    /// The pause before the next attempt, or the error to give up with.
    pub fn after(&mut self, error: Error, now: Instant) -> Result<Duration> {
        let left = self.period.saturating_sub(now - *self.first_failure.get_or_insert(now));
        let pause = error.retry_after().unwrap_or(self.pause.min(left));
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
        if error.retryable() && !left.is_zero() && pause <= left {
            if matches!(error.kind(), ErrorKind::Disconnected | ErrorKind::TimedOut) {
                self.doubt = Some(error);
            }
            return Ok(pause);
        }
        // `Unreachable` promises that nothing was sent.
        Err(self.doubt.take().filter(|_| error.kind() == ErrorKind::Unreachable).unwrap_or(error))
    }
}

#[cfg(test)]
mod tests {
    use chatpipe_schema::RpcError;

    use super::*;

    fn local(kind: ErrorKind) -> Error {
        Error::new(kind, "", "")
    }

    fn limited(milliseconds: u64) -> Error {
        let error = RpcError::new(chatpipe_schema::ErrorKind::RateLimited, "", "");
        error.retry_after(Duration::from_millis(milliseconds)).into()
    }

    /// Fails with each of `errors`, then with the last for ever. Times are in milliseconds.
    #[track_caller]
    fn check(period: u64, errors: &[Error], pauses: &[u128], outcome: ErrorKind) {
        let mut retry = Retry::new(Duration::from_millis(period));
        let (mut now, mut seen) = (Instant::now(), Vec::new());
        let error = loop {
            match retry.after(errors[seen.len().min(errors.len() - 1)].clone(), now) {
                Ok(pause) => {
                    now += pause;
                    seen.push(pause.as_millis());
                }
                Err(error) => break error,
            }
        };
        assert_eq!((seen.as_slice(), error.kind()), (pauses, outcome));
    }

    #[test]
    fn pauses_double_up_to_a_cap_and_end_with_the_period() {
        let pauses = [50, 100, 200, 400, 800, 1600, 2000, 850];
        check(6000, &[local(ErrorKind::Unreachable)], &pauses, ErrorKind::Unreachable);
    }

    #[test]
    fn needs_a_period_and_a_retryable_error() {
        check(0, &[limited(0)], &[], ErrorKind::RateLimited);
        check(6000, &[local(ErrorKind::Unauthorized)], &[], ErrorKind::Unauthorized);
    }

    #[test]
    fn never_comes_back_sooner_than_the_broker_asks() {
        check(1000, &[limited(400)], &[400, 400], ErrorKind::RateLimited);
    }

    #[test]
    fn does_not_claim_that_nothing_was_sent_after_a_broken_attempt() {
        let errors = [local(ErrorKind::Disconnected), local(ErrorKind::Unreachable)];
        check(100, &errors, &[50, 50], ErrorKind::Disconnected);
    }
}
