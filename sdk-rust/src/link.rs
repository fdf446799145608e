//! Keeps one initialized connection for all clones of a client, and replaces it when it is gone.

use std::{
    pin::pin,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use chatpipe_schema::{InitializeRequest, PROTOCOL_VERSION};
use tokio::sync::{Mutex, Notify};

use crate::{
    Error, ErrorKind, Handshake, Result, connection::Connection, credential::Credential,
    per_process::PerProcess,
};

/// After this long unused, a connection is worth one turn of the event loop to see if it still lives.
const IDLE: Duration = Duration::from_millis(1);

pub(crate) struct Link {
    pub name: String,
    pub credential: Credential,
    closed: AtomicBool,
    live: PerProcess<Live>,
}

#[derive(Default)]
struct Live {
    /// The lock is fair, so requests leave in the order in which their calls began.
    session: Mutex<Option<Session>>,
    closing: Notify,
}

pub(crate) struct Session {
    pub connection: Connection,
    pub handshake: Handshake,
    /// Whether an earlier call made the connection, which may have died unnoticed since.
    pub reused: bool,
    last_used: Instant,
}

impl Link {
    pub fn new(name: String, credential: Credential) -> Self {
        Self { name, credential, closed: AtomicBool::new(false), live: PerProcess::default() }
    }

    /// Runs `action` on a session that seems alive, connecting first if need be.
    pub async fn with_session<T>(&self, action: impl FnOnce(&Session) -> T) -> Result<T> {
        let mut slot = self.live.get().session.lock().await;
        if slot.as_ref().is_some_and(|session| session.last_used.elapsed() > IDLE) {
            tokio::task::yield_now().await;
        }
        let session = match slot.take().filter(|session| session.connection.is_open()) {
            Some(session) => Session { reused: true, last_used: Instant::now(), ..session },
            None => self.connect().await?,
        };
        Ok(action(slot.insert(session)))
    }

    async fn connect(&self) -> Result<Session> {
        let stream = chatpipe_transport::connect(&self.credential.address).await;
        let connection = Connection::new(stream.map_err(|error| self.credential.explain(&error))?);
        let request = InitializeRequest {
            client_name: self.name.clone(),
            token: Some(self.credential.token.clone()),
            protocol_version: Some(PROTOCOL_VERSION),
        };
        let answer = connection.call("initialize", request, usize::MAX)?.answer().await;
        let handshake = answer.map_err(|error| match error.kind() {
            ErrorKind::Disconnected => Error::new(
                ErrorKind::Unreachable,
                "the pipe hung up during the handshake",
                "Check that the chat is still open, and that a forwarded socket leads to it.",
            ),
            _ => error,
        })?;
        Ok(Session { connection, handshake, reused: false, last_used: Instant::now() })
    }

    /// Runs `work` unless the link is closed first.
    pub async fn unless_closed<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let closing = pin!(self.live.get().closing.notified());
        if self.closed.load(Ordering::SeqCst) {
            let hint = "Make a new client.";
            return Err(Error::new(ErrorKind::Closed, "the client is closed", hint));
        }
        tokio::select! {
            biased;
            outcome = work => return Ok(outcome),
            () = closing => {}
        }
        self.hang_up();
        Err(Error::unanswered(ErrorKind::Closed, "the client was closed during the call"))
    }

    pub fn close(&self) {
        self.closed.store(true, Ordering::SeqCst);
        self.live.get().closing.notify_waiters();
        self.hang_up();
    }

    /// If a call holds the lock, that call hangs up as it leaves.
    fn hang_up(&self) {
        if let Ok(mut session) = self.live.get().session.try_lock() {
            *session = None;
        }
    }
}
