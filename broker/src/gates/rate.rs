//! Limits how fast each client may send.

use std::{num::NonZeroU32, time::Duration};

use chatpipe_schema::{ErrorKind, Limits, RpcError};
use governor::{
    Quota, RateLimiter,
    clock::{Clock, FakeRelativeClock},
    middleware::NoOpMiddleware,
    nanos::Nanos,
    state::keyed::HashMapStateStore,
};

use crate::message::{ClientName, Millis};

/// Below this many clients, forgetting the idle ones is not worth a pass.
const FEW_CLIENTS: usize = 256;

type Limiter = RateLimiter<
    ClientName,
    HashMapStateStore<ClientName>,
    FakeRelativeClock,
    NoOpMiddleware<Nanos>,
>;

/// One allowance per client, on a clock that only moves when told.
pub(crate) struct Rate {
    /// `None` when there is no limit.
    limiter: Option<Limiter>,
    last_check: Option<Millis>,
    prune_at: usize,
}

impl Rate {
    pub fn new(limits: &Limits) -> Self {
        let burst = NonZeroU32::new(limits.burst).unwrap_or(NonZeroU32::MIN);
        let limiter = NonZeroU32::new(limits.rate_per_second.min(1_000_000_000)).map(|rate| {
            let quota = Quota::per_second(rate).allow_burst(burst);
            RateLimiter::hashmap_with_clock(quota, FakeRelativeClock::default())
        });
        Self { limiter, last_check: None, prune_at: FEW_CLIENTS }
    }

    /// Takes one message out of `client`'s allowance.
    pub fn check(&mut self, now: Millis, client: &ClientName) -> Result<(), RpcError> {
        let Some(limiter) = &self.limiter else { return Ok(()) };
        let elapsed = now - self.last_check.replace(now).unwrap_or(now);
        limiter.clock().advance(Duration::from_millis(elapsed.max(0) as u64));
        if limiter.len() > self.prune_at {
            limiter.retain_recent();
            self.prune_at = FEW_CLIENTS.max(limiter.len() * 2);
        }
        limiter.check_key(client).map_err(|wait| {
            let hint = "Wait a moment, or join several messages into one.";
            RpcError::new(ErrorKind::RateLimited, "too many messages", hint)
                .retry_after(wait.wait_time_from(limiter.clock().now()))
        })
    }
}
