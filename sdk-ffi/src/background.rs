//! The one thread on which calls run when no caller waits for them.

use std::{
    future, io, process,
    sync::{Mutex, PoisonError},
    thread,
};

use chatpipe::{Error, ErrorKind, Result};
use tokio::runtime::{self, Handle};

/// The event loop of this process's background thread, which starts on first use.
pub fn event_loop() -> Result<Handle> {
    // The process id tells a forked child that the thread stayed with its parent.
    static RUNNING: Mutex<Option<(u32, Handle)>> = Mutex::new(None);

    let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
    match &*running {
        Some((owner, handle)) if *owner == process::id() => Ok(handle.clone()),
        _ => {
            let handle = start().map_err(|error| {
                let hint = "Check this process's limits on open files and threads.";
                Error::new(ErrorKind::Other, format!("cannot start a thread: {error}"), hint)
            })?;
            *running = Some((process::id(), handle.clone()));
            Ok(handle)
        }
    }
}

fn start() -> io::Result<Handle> {
    let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    let thread = thread::Builder::new().name("chatpipe".to_owned());
    thread.spawn(move || runtime.block_on(future::pending::<()>()))?;
    Ok(handle)
}
