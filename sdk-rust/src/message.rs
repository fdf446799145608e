//! A notification, from its making to the checks that spare a pointless send.

use std::time::Duration;

use chatpipe_schema::{Attachment, InjectRequest, Limits, Mode, Wait};

use crate::{Error, ErrorKind, Result, attach};

/// One notification. A string converts into one with no options.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Message(pub(crate) InjectRequest);

impl Message {
    /// A message with this text, which may be empty only if something is attached.
    pub fn new(text: impl Into<String>) -> Self {
        Self(InjectRequest { text: text.into(), ..InjectRequest::default() })
    }

    /// Who or what the chat row names. Default: the client's name.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.0.label = Some(label.into());
        self
    }

    /// How the message meets a running turn. Default: [`Mode::Queued`].
    pub fn mode(mut self, mode: Mode) -> Self {
        self.0.mode = Some(mode);
        self
    }

    /// An idempotency key: for 24 hours, sending it again delivers nothing more.
    pub fn id(mut self, id: impl Into<String>) -> Self {
        self.0.id = Some(id.into());
        self
    }

    /// Replaces this client's still-held message on the same topic.
    pub fn topic(mut self, topic: impl Into<String>) -> Self {
        self.0.topic = Some(topic.into());
        self
    }

    /// Expires after this time, rounded up to whole seconds, rather than arrive late.
    pub fn ttl(mut self, ttl: Duration) -> Self {
        let seconds = ttl.as_nanos().div_ceil(1_000_000_000);
        self.0.ttl_seconds = Some(seconds.try_into().unwrap_or(u32::MAX));
        self
    }

    /// Adds something from [`attach`].
    pub fn attach(mut self, attachment: Attachment) -> Self {
        self.0.attached_context.get_or_insert_default().push(attachment);
        self
    }

    /// When the call returns. Default: [`Wait::Accepted`].
    pub fn wait(mut self, wait: Wait) -> Self {
        self.0.wait = Some(wait);
        self
    }

    /// Settles what must be the same in every attempt.
    pub(crate) fn prepare(mut self, needs_id: bool) -> Result<Self> {
        for attachment in self.0.attached_context.iter_mut().flatten() {
            // The broker would resolve a relative path against the chat's folder, not ours.
            if let Attachment::File { path } | Attachment::Directory { path } = attachment {
                *path = attach::absolute(path.as_ref())?;
            }
        }
        if needs_id && self.0.id.is_none() {
            let mut random = [0; 16];
            getrandom::fill(&mut random).map_err(|error| {
                let message = format!("cannot make an id: {error}");
                Error::new(ErrorKind::Other, message, "Give the message an id of your own.")
            })?;
            self.0.id = Some(hex::encode(random));
        }
        Ok(self)
    }

    pub(crate) fn check_text(&self, limits: &Limits) -> Result<()> {
        let attached = self.0.attached_context.iter().flatten().map(|item| match item {
            Attachment::Text { text, .. } | Attachment::Terminal { text, .. } => text.len(),
            _ => 0,
        });
        check_size("text", self.0.text.len() + attached.sum::<usize>(), limits.max_text_bytes)
    }
}

pub(crate) fn check_size(what: &str, bytes: usize, limit: usize) -> Result<()> {
    if bytes <= limit {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::TooLarge,
        format!("the {what} has {bytes} bytes, and the limit is {limit}"),
        "Send less, or save it to a file in the chat's folder and attach that by its path.",
    ))
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl From<InjectRequest> for Message {
    fn from(request: InjectRequest) -> Self {
        Self(request)
    }
}
