//! A message as the broker keeps it: a small header in memory, and a body that stays in the store.

use std::{path::PathBuf, sync::Arc};

use chatpipe_schema::control::{AuditEntry, MessageInfo, MessageKey};
use serde::{Deserialize, Serialize};

use crate::text;

/// Milliseconds since 1970.
pub(crate) type Millis = i64;

/// The name that a client claims. It is the key for approvals, ids, topics and fair shares.
pub(crate) type ClientName = Arc<str>;

/// A hash of what a message says, which tells a repeat from a conflict.
pub(crate) type Digest = [u8; 16];

/// The time now.
pub(crate) fn now() -> Millis {
    jiff::Timestamp::now().as_millisecond()
}

/// What is known of a message without reading its body. It never changes.
#[derive(Clone, Debug)]
pub(crate) struct Header {
    /// Rises with each message, so it is also the order of delivery.
    pub key: MessageKey,
    pub client: ClientName,
    pub id: Arc<str>,
    pub label: String,
    pub summary: String,
    pub topic: Option<Arc<str>>,
    pub accepted: Millis,
    pub expires: Option<Millis>,
    pub digest: Digest,
    pub size: Size,
}

impl Header {
    /// The header as the user sees it, with no reason filled in.
    pub fn info(&self) -> MessageInfo {
        MessageInfo {
            key: self.key,
            id: text::one_line(&self.id),
            client: text::one_line(&self.client),
            label: self.label.clone(),
            summary: self.summary.clone(),
            bytes: self.size.bytes,
            time: self.accepted,
            hold: None,
            review: None,
        }
    }

    /// The line that logs `event` for this message, less the channel's name.
    pub fn audit_entry(&self, time: Millis, event: &str) -> AuditEntry {
        let MessageInfo { id, client, label, summary, bytes, .. } = self.info();
        AuditEntry {
            time,
            event: event.to_owned(),
            client: Some(client),
            id: Some(id),
            label: Some(label),
            bytes: Some(bytes),
            summary: Some(summary),
            ..AuditEntry::default()
        }
    }
}

/// How much of each limit a message uses.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Size {
    /// Its text and text attachments.
    pub text_bytes: usize,
    /// Everything.
    pub bytes: usize,
    pub attachments: usize,
}

/// What a message says. All of its text is clean.
#[derive(Clone, Debug, Default)]
pub(crate) struct Body {
    pub text: String,
    pub parts: Vec<Part>,
}

/// A checked attachment. The store keeps these as JSON, so a change here needs a migration.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Part {
    /// An absolute path whose links are not yet resolved.
    Path {
        path: PathBuf,
        directory: bool,
    },
    Image {
        mime_type: String,
        data: String,
    },
    Text {
        name: String,
        text: String,
        terminal: bool,
    },
}

impl Body {
    /// The whole message for the user to read.
    pub fn view(&self) -> String {
        let mut view = self.text.clone();
        for part in &self.parts {
            view += &match part {
                Part::Path { path, .. } => {
                    format!("\n\n[attached: {}]", text::one_line(&path.to_string_lossy()))
                }
                Part::Image { mime_type, .. } => format!("\n\n[attached: {mime_type}]"),
                Part::Text { name, text, .. } => format!("\n\n[attached: {name}]\n{text}"),
            };
        }
        view
    }
}
