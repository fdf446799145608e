//! Hands a log to the SDK as one message, and tells the user what became of it.

use std::{
    fmt::Display,
    io::{self, Write},
    sync::atomic::{AtomicU32, Ordering},
    time::{Duration, Instant, SystemTime},
};

use chatpipe::{Client, Error, ErrorKind, InjectRequest, Receipt, Status};
use serde_json::{Value, json};

use super::log::Log;

/// How long a sender that nobody watches keeps trying: enough for VS Code to restart or a link to
/// come back.
pub const PATIENCE: Duration = Duration::from_secs(10 * 60);

/// Sends messages that differ only in text and id.
#[derive(Clone)]
pub struct Courier {
    pub client: Client,
    pub request: InjectRequest,
    pub retry_for: Duration,
}

impl Courier {
    /// Sends `heading` and as much of `log` as fits.
    pub async fn deliver(
        &self,
        heading: &str,
        log: &mut Log,
        id: Option<String>,
    ) -> chatpipe::Result<Receipt> {
        let start = Instant::now();
        let patient = self.client.with_retry_for(self.retry_for);
        let handshake = match self.client.connect().await {
            Err(error) if error.retryable() && !self.retry_for.is_zero() => {
                warn(format_args!("{error} Trying again for {}.", spell(self.retry_for)));
                patient.connect().await?
            }
            outcome => outcome?,
        };
        let room = handshake.limits.max_text_bytes.saturating_sub(heading.len() + 2);
        let excerpt = log.excerpt(room);
        let text = match (heading, excerpt.as_str()) {
            (only, "") | ("", only) => only.to_owned(),
            _ => format!("{heading}\n\n{excerpt}"),
        };
        let (client, pipe) = (self.client.name(), self.client.address());
        tracing::debug!(id, client, pipe, bytes = text.len(), "sending");
        let request = InjectRequest { text, id: id.clone(), ..self.request.clone() };
        let outcome = patient.inject(request).await;
        let elapsed = start.elapsed();
        match &outcome {
            Ok(Receipt { id, status, .. }) => tracing::debug!(id, ?status, ?elapsed, "sent"),
            Err(error) => tracing::debug!(id, kind = error.kind().name(), ?elapsed, "failed"),
        }
        outcome
    }
}

/// An id for one event, so that the broker does not take two alike for a repeat.
pub fn fresh_id() -> Option<String> {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
    Some(format!("{now:x}-{:x}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed)))
}

/// Where outcomes are told.
#[derive(Clone, Copy)]
pub enum Voice {
    /// In words on standard error, and only if there is something to know.
    Words,
    /// Also as JSON on standard output.
    Json,
    /// As JSON on standard error, because standard output is a command's.
    JsonAside,
}

impl Voice {
    /// Tells what became of `log`, saves it if it may be lost, and returns the exit code.
    pub fn tell(self, outcome: &chatpipe::Result<Receipt>, log: &mut Log) -> u8 {
        let receipt = match outcome {
            Ok(receipt) => receipt,
            Err(error) => return self.fail(error, Some(log)),
        };
        let note = match receipt.status {
            Status::Accepted | Status::Delivered => None,
            Status::AwaitingApproval => {
                Some("the message is held until this client is approved where the chat was opened.")
            }
            Status::Duplicate => Some("the message repeats an earlier one and is not sent again."),
            Status::Replaced => Some("a newer message on the same topic took this one's place."),
        };
        self.say(json!(receipt), note);
        0
    }

    /// Tells of a failure, saves `log`, and returns the exit code.
    pub fn fail(self, error: &Error, log: Option<&mut Log>) -> u8 {
        let saved = log.filter(|log| !log.is_blank()).map(Log::save);
        let words = match &saved {
            Some(Ok(path)) => format!("{error}\nThe text is saved in {}", path.display()),
            Some(Err(reason)) => format!("{error}\nThe text could not be saved either: {reason}"),
            None => error.to_string(),
        };
        let details = json!({
            "kind": error.kind().name(),
            "message": error.message(),
            "hint": error.hint(),
            "retryable": error.retryable(),
            "saved": saved.and_then(Result::ok).map(|path| path.display().to_string()),
        });
        self.say(json!({"error": details}), Some(&words));
        exit_code(error.kind())
    }

    /// Prints `json` or `words`. A reader that has gone away is no reason to fail.
    pub fn say(self, json: Value, words: Option<&str>) {
        let _ = match self {
            Self::Words => Ok(()),
            Self::Json => writeln!(io::stdout(), "{json}"),
            Self::JsonAside => io::stderr().write_all(format!("{json}\n").as_bytes()),
        };
        if let (Self::Words | Self::Json, Some(words)) = (self, words) {
            warn(words);
        }
    }
}

fn exit_code(kind: ErrorKind) -> u8 {
    use ErrorKind::*;
    match kind {
        NoCredential | InvalidParams | TooLarge | IdConflict => 2,
        Unreachable => 3,
        Unauthorized | Denied | Untrusted => 4,
        RateLimited | QueueFull => 5,
        Expired | Discarded | ChannelClosed | Unsupported => 6,
        Uncertain | Disconnected | TimedOut | Interrupted | Closed => 7,
        ParseError | InvalidRequest | MethodNotFound | NotInitialized | UnsupportedVersion
        | Protocol | Other => 1,
    }
}

/// Prints one remark on standard error, with nothing in it that a terminal would act on.
pub fn warn(remark: impl Display) {
    crate::terminal::note(format_args!("chatpipe: {remark}"));
}

/// A duration as people say it, such as `1h 5m 3s` or `250ms`.
pub fn spell(duration: Duration) -> String {
    let rounded = match duration.as_secs() {
        0 => jiff::SignedDuration::from_millis(duration.subsec_millis().into()),
        _ => jiff::SignedDuration::from_secs(duration.as_secs_f64().round() as i64),
    };
    format!("{rounded:#}")
}
