//! Gathers lines that arrive close together, and sends each batch as one message.

use std::{
    sync::{Mutex, MutexGuard},
    time::Duration,
};

use tokio::{
    sync::Notify,
    time::{Instant, timeout_at},
};

use super::{
    READ_BYTES,
    courier::{Courier, Voice, fresh_id},
    log::Log,
};

/// A batch ends when no line has come for this long, so that a stack trace stays in one piece.
const QUIET: Duration = Duration::from_millis(500);

/// Output that never pauses is still sent this often.
const LONGEST: Duration = Duration::from_secs(10);

/// Text that is not sent yet. Adding to it never waits for the chat.
pub struct Batches {
    pending: Mutex<Pending>,
    changed: Notify,
}

struct Pending {
    lines: Log,
    /// The start of a line whose end has not come.
    partial: String,
    ended: bool,
}

impl Batches {
    /// Batches that are cut as `lines` would be.
    pub fn new(lines: Log) -> Self {
        let pending = Pending { lines, partial: String::new(), ended: false };
        Self { pending: Mutex::new(pending), changed: Notify::new() }
    }

    /// Adds the next piece of text.
    pub fn push(&self, text: &str) {
        let Pending { lines, partial, .. } = &mut *self.pending();
        let complete = match text.rfind('\n') {
            Some(index) => index + 1,
            // A progress bar can redraw for hours. Its last redraw is all that has to wait.
            None if partial.len() > READ_BYTES => text.rfind('\r').unwrap_or(text.len()),
            None => return partial.push_str(text),
        };
        lines.push(&std::mem::replace(partial, text[complete..].to_owned()));
        lines.push(&text[..complete]);
        if text[..complete].ends_with('\n') {
            self.changed.notify_one();
        }
    }

    /// Says that no more text will come.
    pub fn end(&self) {
        self.pending().ended = true;
        self.changed.notify_one();
    }

    /// Takes all that is left, an unfinished line included.
    pub fn rest(&self) -> Log {
        let Pending { lines, partial, .. } = &mut *self.pending();
        lines.push(&std::mem::take(partial));
        lines.take()
    }

    /// Sends batches until [`end`](Self::end), and leaves the last for [`rest`](Self::rest).
    ///
    /// It returns how many there were, or the exit code of a failure that the next would meet too.
    pub async fn send(&self, courier: &Courier, voice: Voice) -> Result<usize, u8> {
        use chatpipe::ErrorKind::{Discarded, Expired, Uncertain};
        let mut count = 0;
        while let Some(mut batch) = self.next().await {
            if !batch.is_blank() {
                count += 1;
                let outcome = courier.deliver("", &mut batch, fresh_id()).await;
                let code = voice.tell(&outcome, &mut batch);
                if outcome.is_err_and(|e| !matches!(e.kind(), Discarded | Expired | Uncertain)) {
                    return Err(code);
                }
            }
        }
        Ok(count)
    }

    async fn next(&self) -> Option<Log> {
        if !self.pending().ended {
            self.changed.notified().await;
        }
        let latest = Instant::now() + LONGEST;
        while !self.pending().ended {
            let quiet = timeout_at(latest.min(Instant::now() + QUIET), self.changed.notified());
            if quiet.await.is_err() || Instant::now() >= latest {
                return Some(self.pending().lines.take());
            }
        }
        None
    }

    fn pending(&self) -> MutexGuard<'_, Pending> {
        self.pending.lock().expect("nothing panics while adding text")
    }
}
