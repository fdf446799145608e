//! Calls that return at once and report to a callback.

use std::{ffi::c_void, mem::MaybeUninit, ptr, thread};

use chatpipe::{Error, ErrorKind, Receipt, Result};
use tokio::task::AbortHandle;

use super::{
    client::chatpipe_client,
    error::{OwnedError, chatpipe_error, chatpipe_status, guard},
    input::{chatpipe_message, required},
    receipt::{OwnedReceipt, chatpipe_receipt},
};
use crate::{background, sender::bug};

/// A call that was started.
pub struct chatpipe_call(AbortHandle);

/// Hears how a call ended. One of `receipt` and `error` is NULL, and the other is valid until the
/// callback returns. It runs on the library's one thread, so it should return quickly.
pub type chatpipe_callback = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        receipt: *const chatpipe_receipt,
        error: *const chatpipe_error,
    ),
>;

/// Starts sending one notification. Calls leave in the order in which they were started. If this
/// returns CHATPIPE_OK, `callback` runs exactly once, perhaps before it returns; otherwise never.
/// `call` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn chatpipe_client_start(
    client: Option<&chatpipe_client>,
    message: Option<&chatpipe_message>,
    callback: chatpipe_callback,
    context: *mut c_void,
    call: Option<&mut MaybeUninit<Box<chatpipe_call>>>,
) -> chatpipe_status {
    guard(|| {
        required("callback", callback)?;
        let (message, patience) = required("message", message)?.read()?;
        let work = required("client", client)?.0.inject_later(message, patience);
        let event_loop = background::event_loop()?;
        let report = Report { callback, context, outcome: None };
        let task = event_loop.spawn(async move { report.send(work.await) });
        if let Some(call) = call {
            call.write(Box::new(chatpipe_call(task.abort_handle())));
        }
        Ok(())
    })
}

/// Frees a call. If it has not ended, it is cancelled, and its callback will hear
/// CHATPIPE_INTERRUPTED. That does not take back a message that has left.
#[unsafe(no_mangle)]
pub extern "C" fn chatpipe_call_free(call: Option<Box<chatpipe_call>>) {
    guard(|| {
        call.inspect(|call| call.0.abort());
        Ok(())
    });
}

/// Runs the callback when it is dropped, so that a cancelled call reports too.
struct Report {
    callback: chatpipe_callback,
    context: *mut c_void,
    outcome: Option<Result<Receipt>>,
}

// SAFETY: the header says that the callback gets its context on another thread.
unsafe impl Send for Report {}

impl Report {
    fn send(mut self, outcome: Result<Receipt>) {
        self.outcome = Some(outcome);
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        let outcome = self.outcome.take().unwrap_or_else(|| Err(unfinished()));
        let outcome = outcome.map(OwnedReceipt::from).map_err(OwnedError::from);
        let (receipt, error) = match &outcome {
            Ok(owned) => (&raw const owned.receipt, ptr::null()),
            Err(owned) => (ptr::null(), &raw const owned.error),
        };
        if let Some(callback) = self.callback {
            // SAFETY: the caller vouches for the callback, and `outcome` outlives it.
            unsafe { callback(self.context, receipt, error) };
        }
    }
}

fn unfinished() -> Error {
    if thread::panicking() {
        return bug();
    }
    let hint = "The message may still be delivered. Resend it only with the same id.";
    Error::new(ErrorKind::Interrupted, "the call was cancelled", hint)
}
