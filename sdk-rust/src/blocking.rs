//! The client for programs without an async runtime. It runs the async one on the calling thread.

use std::{
    fmt, io, panic,
    pin::pin,
    sync::{Arc, OnceLock},
    thread,
    time::Duration,
};

use serde_json::Value;
use tokio::runtime::{self, Handle, Runtime};

use crate::{
    Builder, Error, ErrorKind, Handshake, Message, Receipt, Result, per_process::PerProcess,
};

/// How often an interruptible call asks whether to stop. People take this for at once.
const INTERRUPT_INTERVAL: Duration = Duration::from_millis(50);

/// Sends to one chat and waits for the answer. It behaves as [`crate::Client`] does.
///
/// Any number of threads may share it. It also works in a forked child, which gets a connection of
/// its own, and on a thread that is running a tokio runtime.
#[derive(Clone)]
pub struct Client {
    client: crate::Client,
    // Declared last, so that it outlives the connection.
    event_loop: Arc<PerProcess<EventLoop>>,
}

impl Client {
    /// A client for the chat that `CHATPIPE_PIPE` and `CHATPIPE_TOKEN` name.
    pub fn from_env() -> Result<Self> {
        Self::builder().build_blocking()
    }

    /// A client for the chat that called. See [`Builder::caller`].
    pub fn for_caller(meta: Option<&Value>) -> Result<Self> {
        Self::builder().caller(meta).build_blocking()
    }

    /// Chooses a name, credential, timeout or retry period. End with [`Builder::build_blocking`].
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) fn new(client: crate::Client) -> Self {
        Self { client, event_loop: Arc::default() }
    }

    /// A clone with another [`Builder::timeout`].
    #[must_use]
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { client: self.client.with_timeout(timeout), event_loop: self.event_loop.clone() }
    }

    /// A clone with another [`Builder::retry_for`].
    #[must_use]
    pub fn with_retry_for(&self, period: Duration) -> Self {
        Self { client: self.client.with_retry_for(period), event_loop: self.event_loop.clone() }
    }

    /// The name that the user is asked to approve.
    pub fn name(&self) -> &str {
        self.client.name()
    }

    /// The pipe's full address.
    pub fn address(&self) -> &str {
        self.client.address()
    }

    /// See [`crate::Client::connect`].
    pub fn connect(&self) -> Result<Handshake> {
        self.interruptible(|| false).connect()
    }

    /// Sends one notification.
    pub fn inject(&self, message: impl Into<Message>) -> Result<Receipt> {
        self.interruptible(|| false).inject(message)
    }

    /// See [`crate::Client::inject_all`].
    pub fn inject_all(
        &self,
        messages: impl IntoIterator<Item = impl Into<Message>>,
    ) -> Vec<Result<Receipt>> {
        self.interruptible(|| false).inject_all(messages)
    }

    /// Prepares a call that asks `should_stop`, on the calling thread, after every 50 ms of
    /// waiting. On `true` the call fails with [`ErrorKind::Interrupted`], and the client stays usable.
    pub fn interruptible<F: FnMut() -> bool>(&self, should_stop: F) -> Interruptible<'_, F> {
        Interruptible { owner: self, should_stop }
    }

    /// See [`crate::Client::close`].
    pub fn close(&self) {
        self.client.close();
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.client.fmt(formatter)
    }
}

/// One call that can be stopped. [`Client::interruptible`] makes it.
#[must_use]
pub struct Interruptible<'a, F> {
    owner: &'a Client,
    should_stop: F,
}

impl<F: FnMut() -> bool> Interruptible<'_, F> {
    /// See [`Client::connect`].
    pub fn connect(mut self) -> Result<Handshake> {
        self.run(self.owner.client.connect())?
    }

    /// See [`Client::inject`].
    pub fn inject(mut self, message: impl Into<Message>) -> Result<Receipt> {
        self.run(self.owner.client.inject(message.into()))?
    }

    /// See [`Client::inject_all`]. If it is interrupted, so is every message's outcome.
    pub fn inject_all(
        mut self,
        messages: impl IntoIterator<Item = impl Into<Message>>,
    ) -> Vec<Result<Receipt>> {
        let messages: Vec<Message> = messages.into_iter().map(Into::into).collect();
        let count = messages.len();
        self.run(self.owner.client.inject_all(messages)).unwrap_or_else(|why| vec![Err(why); count])
    }

    fn run<T: Send>(&mut self, call: impl Future<Output = T> + Send) -> Result<T> {
        let mut call = pin!(call);
        loop {
            let slice = async { tokio::time::timeout(INTERRUPT_INTERVAL, &mut call).await };
            let outcome = self.owner.event_loop.get().block_on(slice).map_err(|error| {
                let hint = "Check this process's limits on open files and threads.";
                Error::new(ErrorKind::Other, format!("cannot wait for the broker: {error}"), hint)
            })?;
            if let Ok(outcome) = outcome {
                return Ok(outcome);
            }
            if (self.should_stop)() {
                return Err(Error::unanswered(ErrorKind::Interrupted, "the call was interrupted"));
            }
        }
    }
}

/// A runtime with no threads. The threads that wait on it take turns at driving it.
#[derive(Default)]
struct EventLoop(OnceLock<Runtime>);

impl EventLoop {
    fn block_on<T: Send>(&self, future: impl Future<Output = T> + Send) -> io::Result<T> {
        if Handle::try_current().is_err() {
            return self.block_here(future);
        }
        // Tokio refuses to run one runtime on another's thread.
        thread::scope(|scope| {
            let helper = thread::Builder::new().spawn_scoped(scope, || self.block_here(future))?;
            helper.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
        })
    }

    fn block_here<T>(&self, future: impl Future<Output = T>) -> io::Result<T> {
        let runtime = match self.0.get() {
            Some(runtime) => runtime,
            None => {
                let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
                self.0.get_or_init(|| runtime)
            }
        };
        Ok(runtime.block_on(future))
    }
}

impl Drop for EventLoop {
    fn drop(&mut self) {
        // A plain drop panics on another runtime's thread.
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
