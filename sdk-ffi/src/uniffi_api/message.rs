//! The records that UniFFI callers pass in and get back.

use std::time::Duration;

use chatpipe::{InjectRequest, Mode, Receipt, Result, Status, Wait, attach};

use crate::sender::Patience;

/// One notification.
#[derive(uniffi::Record)]
pub struct Message {
    /// The text. It may be empty only when something is attached.
    text: String,
    /// Who or what the chat row names. Default: the client's name.
    #[uniffi(default = None)]
    label: Option<String>,
    /// How the message meets a running turn. Default: queued.
    #[uniffi(default = None)]
    mode: Option<Mode>,
    /// An idempotency key: for 24 hours, sending it again delivers nothing more.
    #[uniffi(default = None)]
    id: Option<String>,
    /// Replaces this client's still-held message on the same topic.
    #[uniffi(default = None)]
    topic: Option<String>,
    /// Expire after this long rather than arrive late.
    #[uniffi(default = None)]
    ttl: Option<Duration>,
    /// What goes to the agent with the text.
    #[uniffi(default = [])]
    attachments: Vec<Attachment>,
    /// When the call returns. Default: once the message is accepted.
    #[uniffi(default = None)]
    wait: Option<Wait>,
    /// In place of the client's timeout, for this call.
    #[uniffi(default = None)]
    timeout: Option<Duration>,
    /// In place of the client's retry period, for this call.
    #[uniffi(default = None)]
    retry_for: Option<Duration>,
}

impl Message {
    pub fn read(self) -> Result<(chatpipe::Message, Patience)> {
        let Self { text, label, mode, id, topic, wait, timeout, retry_for, .. } = self;
        let request = InjectRequest { text, label, mode, id, topic, wait, ..Default::default() };
        let mut message = chatpipe::Message::from(request);
        if let Some(ttl) = self.ttl {
            message = message.ttl(ttl);
        }
        for attachment in self.attachments {
            message = message.attach(match attachment {
                Attachment::Path { path } => attach::path(path)?,
                Attachment::Image { bytes } => attach::image(&bytes)?,
                Attachment::Text { name, text } => attach::text(name, text),
                Attachment::Terminal { name, output } => attach::terminal(name, output),
            });
        }
        Ok((message, Patience { timeout, retry_for }))
    }
}

/// Something that goes to the agent with the text.
#[derive(uniffi::Enum)]
pub enum Attachment {
    /// A file or directory, by reference. It must exist, inside the chat's folders.
    Path { path: String },
    /// A PNG, JPEG, GIF or WebP picture.
    Image { bytes: Vec<u8> },
    /// A named piece of text.
    Text { name: String, text: String },
    /// A command's output, usually named after the command.
    Terminal { name: String, output: String },
}

/// What became of a notification.
#[uniffi::remote(Record)]
pub struct Receipt {
    /// False if the chat was free and nothing held the message.
    queued: bool,
    /// The message's id. For a duplicate, the original's.
    id: String,
    /// How far the message has come.
    status: Status,
    /// The mode really used.
    mode: Mode,
}

/// How far a message has come.
#[uniffi::remote(Enum)]
pub enum Status {
    Accepted,
    AwaitingApproval,
    Delivered,
    Duplicate,
    Replaced,
}

/// How a message meets a running turn.
#[uniffi::remote(Enum)]
pub enum Mode {
    Queued,
    Steering,
}

/// When a call returns.
#[uniffi::remote(Enum)]
pub enum Wait {
    Accepted,
    Delivered,
}
