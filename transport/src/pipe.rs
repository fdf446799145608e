//! The two ends of a pipe.

use std::{io, time::Duration};

use crate::{Address, ClaimError, Lock, PipeName, Stream, sys};

/// How long a client pauses when the listener has no room for another connection.
const BUSY_PAUSE: Duration = Duration::from_millis(2);

/// The listening end of a pipe. Dropping it removes the pipe.
#[derive(Debug)]
pub struct Listener {
    // Declared first: the socket must be gone before another process can claim its name.
    listener: sys::Listener,
    _lock: Lock,
}

impl Listener {
    /// Claims `name` and listens on it, in place of whatever a dead owner left behind.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn bind(name: &PipeName) -> Result<Self, ClaimError> {
        let lock = Lock::on_pipe(name)?;
        Ok(Self { listener: sys::Listener::bind(&name.address())?, _lock: lock })
    }

    /// Waits for a connection from this OS user and drops all others. Cancelling loses none.
    pub async fn accept(&self) -> io::Result<(Stream, Peer)> {
        loop {
            if let Some((stream, process_id)) = self.listener.accept().await? {
                return Ok((stream, Peer { process_id }));
            }
        }
    }
}

/// The process at the other end of a connection.
#[derive(Clone, Debug, Default)]
pub struct Peer {
    process_id: Option<u32>,
}

impl Peer {
    /// The process's executable and id, as far as they can be found now. Empty if neither can.
    ///
    /// It informs the user and proves nothing: ids are reused, and programs choose their names.
    pub fn describe(&self) -> String {
        let Some(id) = self.process_id else { return String::new() };
        match sys::executable_of(id) {
            Some(executable) => format!("{} (process {id})", executable.display()),
            None => format!("process {id}"),
        }
    }
}

/// Connects to a pipe of this OS user. It waits while the listener is busy, so give it a timeout.
///
/// # Errors
///
/// [`io::ErrorKind::PermissionDenied`] if the pipe is another user's. Nothing was sent to it.
/// [`io::ErrorKind::NotFound`] or [`io::ErrorKind::ConnectionRefused`] if nobody listens.
pub async fn connect(address: &Address) -> io::Result<Stream> {
    loop {
        match sys::connect(address).await {
            Err(error) if sys::is_busy(&error) => tokio::time::sleep(BUSY_PAUSE).await,
            outcome => return outcome,
        }
    }
}
