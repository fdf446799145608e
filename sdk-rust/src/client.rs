//! The async client: timeouts, retries and ordering on top of a link.

use std::{fmt, slice, sync::Arc, time::Duration};

use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use crate::{
    Builder, Error, ErrorKind, Handshake, Message, Receipt, Result, Wait,
    connection::Call,
    link::{Link, Session},
    retry::Retry,
};

/// A broker answers within milliseconds. This leaves room for a machine that is swapping.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// Sends to one chat from a tokio runtime that has I/O and time enabled.
///
/// Clones share one connection, which any number of calls may use at once. It is made on first use
/// and made again when it is found gone. Dropping a call's future disturbs no other call, but does
/// not take back a message that has left.
#[derive(Clone)]
pub struct Client {
    link: Arc<Link>,
    patience: Patience,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Patience {
    pub timeout: Option<Duration>,
    pub retry_for: Duration,
}

impl Client {
    /// A client for the chat that `CHATPIPE_PIPE` and `CHATPIPE_TOKEN` name.
    pub fn from_env() -> Result<Self> {
        Self::builder().build()
    }

    /// A client for the chat that called. See [`Builder::caller`].
    pub fn for_caller(meta: Option<&Value>) -> Result<Self> {
        Self::builder().caller(meta).build()
    }

    /// Chooses a name, credential, timeout or retry period.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) fn new(link: Link, patience: Patience) -> Self {
        Self { link: Arc::new(link), patience }
    }

    /// A clone with another [`Builder::timeout`].
    #[must_use]
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { patience: Patience { timeout: Some(timeout), ..self.patience }, ..self.clone() }
    }

    /// A clone with another [`Builder::retry_for`].
    #[must_use]
    pub fn with_retry_for(&self, retry_for: Duration) -> Self {
        Self { patience: Patience { retry_for, ..self.patience }, ..self.clone() }
    }

    /// The name that the user is asked to approve.
    pub fn name(&self) -> &str {
        &self.link.name
    }

    /// The pipe's full address.
    pub fn address(&self) -> &str {
        self.link.credential.address.as_str()
    }

    /// Checks the pipe and token and returns what the channel offers. It sends no message and
    /// prompts nobody. [`inject`](Self::inject) does not need it.
    pub async fn connect(&self) -> Result<Handshake> {
        let attempt = || self.with_session(|session| session.handshake.clone());
        self.link.unless_closed(self.retrying(attempt)).await?
    }

    /// Sends one notification.
    pub async fn inject(&self, message: impl Into<Message>) -> Result<Receipt> {
        let message = message.into().prepare(self.retries());
        let attempt = || async {
            let mut outcomes = Vec::with_capacity(1);
            self.attempt(slice::from_ref(&message), &mut outcomes).await?;
            outcomes.remove(0)
        };
        self.link.unless_closed(self.retrying(attempt)).await?
    }

    /// Sends several notifications in order, and returns one outcome for each.
    ///
    /// They are written without waiting for answers. Under a retry period each waits for the one
    /// before it instead, or one that was refused for the moment would be overtaken.
    pub async fn inject_all(
        &self,
        messages: impl IntoIterator<Item = impl Into<Message>>,
    ) -> Vec<Result<Receipt>> {
        let messages: Vec<Message> = messages.into_iter().map(Into::into).collect();
        let count = messages.len();
        let mut outcomes = Vec::with_capacity(count);
        let ending = if self.retries() || count == 0 {
            self.one_by_one(messages, &mut outcomes).await
        } else {
            let messages: Vec<_> = messages.into_iter().map(|one| one.prepare(false)).collect();
            self.link.unless_closed(self.attempt(&messages, &mut outcomes)).await.flatten()
        };
        if let Err(error) = ending {
            outcomes.resize(count, Err(error));
        }
        outcomes
    }

    /// Hangs up, for all clones. Calls in progress and later ones fail with [`ErrorKind::Closed`].
    /// Messages that were accepted are still delivered.
    pub fn close(&self) {
        self.link.close();
    }

    fn retries(&self) -> bool {
        !self.patience.retry_for.is_zero()
    }

    /// Stops at a failure that outlasted the retry period, which each later message would repeat.
    async fn one_by_one(
        &self,
        messages: Vec<Message>,
        outcomes: &mut Vec<Result<Receipt>>,
    ) -> Result<()> {
        for message in messages {
            match self.inject(message).await {
                Err(error) if error.retryable() => return Err(error),
                outcome => outcomes.push(outcome),
            }
        }
        Ok(())
    }

    async fn retrying<T, F>(&self, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let mut retry = Retry::new(self.patience.retry_for);
        loop {
            match attempt().await {
                Ok(value) => return Ok(value),
                Err(error) => sleep(retry.after(error, Instant::now())?).await,
            }
        }
    }

    /// Writes each message once and pushes its outcome. An error means that none was written.
    async fn attempt(
        &self,
        messages: &[Result<Message>],
        outcomes: &mut Vec<Result<Receipt>>,
    ) -> Result<()> {
        let mut last_progress = Instant::now();
        'connection: loop {
            let queue = |session: &Session| {
                let calls: Vec<_> = messages.iter().map(|one| enqueue(session, one)).collect();
                (calls, session.reused)
            };
            let (calls, mut may_be_stale) = self.with_session(queue).await?;
            for call in calls {
                let outcome = match call {
                    Ok((call, wait)) => {
                        let outcome = self.receipt(&call, wait, last_progress).await;
                        if may_be_stale && outcome.is_err() && call.was_never_sent() {
                            outcomes.clear();
                            continue 'connection;
                        }
                        may_be_stale = false;
                        outcome
                    }
                    Err(error) => Err(error),
                };
                if outcome.is_ok() {
                    last_progress = Instant::now();
                }
                outcomes.push(outcome);
            }
            return Ok(());
        }
    }

    async fn with_session<T>(&self, action: impl FnOnce(&Session) -> T) -> Result<T> {
        let limit = self.patience.timeout.unwrap_or(DEFAULT_TIMEOUT);
        timeout(limit, self.link.with_session(action)).await.unwrap_or_else(|_| {
            let message = format!("the broker did not answer the handshake within {limit:?}");
            let hint = "Nothing was sent. Check that the program that opened the chat is running.";
            Err(Error::new(ErrorKind::TimedOut, message, hint))
        })
    }

    async fn receipt(&self, call: &Call, wait: Wait, since: Instant) -> Result<Receipt> {
        let (default, missing) = match wait {
            Wait::Accepted => (DEFAULT_TIMEOUT, "the broker did not answer"),
            Wait::Delivered => (Duration::MAX, "the message was not delivered"),
        };
        let limit = self.patience.timeout.unwrap_or(default);
        timeout(limit.saturating_sub(since.elapsed()), call.answer()).await.unwrap_or_else(|_| {
            call.retire_connection();
            Err(Error::unanswered(ErrorKind::TimedOut, format!("{missing} within {limit:?}")))
        })
    }
}

fn enqueue(session: &Session, message: &Result<Message>) -> Result<(Call, Wait)> {
    let message = message.as_ref().map_err(Error::clone)?;
    let limits = &session.handshake.limits;
    message.check_text(limits)?;
    let call = session.connection.call("inject", &message.0, limits.max_frame_bytes)?;
    Ok((call, message.0.wait.unwrap_or_default()))
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Client")
            .field("name", &self.name())
            .field("address", &self.address())
            .finish_non_exhaustive()
    }
}
