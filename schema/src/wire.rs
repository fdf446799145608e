//! The two methods that a sender can call.

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::Token;

/// Opens the conversation. It must be the first request on a connection.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct InitializeRequest {
    /// The name that the user approves, and the default label. Any text but empty, blank, NUL or
    /// longer than `maxLabelChars`.
    pub client_name: String,
    /// The channel's token. Absent or `null` is the empty token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<Token>,
    /// The protocol version that the client speaks. Absent or `null` is 1.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "whole")]
    pub protocol_version: Option<u32>,
}

/// What the channel offers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct InitializeResponse {
    /// The protocol version in use.
    pub protocol_version: u32,
    /// What `inject` understands.
    pub capabilities: Capabilities,
    /// The limits in force on this channel.
    pub limits: Limits,
}

/// What `inject` understands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Capabilities {
    /// The values of `mode`.
    pub modes: Vec<String>,
    /// The values of an attachment's `kind`.
    pub attachments: Vec<String>,
}

/// The limits in force on a channel. The user sets them when opening it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", default)]
pub struct Limits {
    /// The most UTF-8 bytes in one message and in one turn. Text attachments count.
    pub max_text_bytes: usize,
    /// The most bytes in one line. Before `initialize` it is 64 KiB.
    pub max_frame_bytes: usize,
    /// The most characters in `label`, `clientName`, `id`, `topic` and an attachment's `name`.
    pub max_label_chars: usize,
    /// The most attachments in one message and in one turn.
    pub max_attachments: usize,
    /// How many messages a client may send each second, over time. 0 is no limit.
    pub rate_per_second: u32,
    /// How many messages a client may send at once.
    pub burst: u32,
    /// The most messages held for the chat. One client can fill three quarters of the room that
    /// the others leave.
    pub max_held: usize,
    /// The most bytes held for the chat, shared in the same way.
    pub max_held_bytes: usize,
    /// The most initialized connections. Past it, the client with the most loses its idlest.
    pub max_connections: usize,
    /// The most turns started in an hour with no user turn between them. 0 is no limit.
    pub wake_budget: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            // About 64,000 tokens: a large part of any model's context.
            max_text_bytes: 256 << 10,
            // Room for a 6 MB screenshot in base64.
            max_frame_bytes: 8 << 20,
            // A label has to fit a chat row and a prompt.
            max_label_chars: 128,
            // Model providers refuse requests with many more images than this.
            max_attachments: 16,
            // Far above a watcher's needs, far below what would starve other clients.
            rate_per_second: 100,
            burst: 1000,
            // A night of messages, yet few enough for the user to review.
            max_held: 2000,
            max_held_bytes: 32 << 20,
            max_connections: 256,
            // Bounds what an agent that triggers its own notification can spend.
            wake_budget: 30,
        }
    }
}

/// Sends one notification to the channel's chat.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct InjectRequest {
    /// The message. It may be empty only when something is attached.
    pub text: String,
    /// Who or what the chat row names. Absent or `null` is the client's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// How the message meets a running turn. Absent or `null` is `queued`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// An idempotency key, per chat and client, remembered for 24 hours. A repeat is a
    /// `duplicate`, and other content is `IdConflict`. An expired or discarded id may be tried
    /// again. Absent or `null` has the broker generate one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// A newer message replaces this client's still-held one on the same topic, and goes to the
    /// back. Absent or `null` replaces nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
    /// Expire after this many seconds, at least 1, rather than deliver late. Absent or `null`
    /// never expires.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "whole")]
    #[cfg_attr(feature = "json-schema", schemars(range(min = 1, max = u32::MAX)))]
    pub ttl_seconds: Option<u32>,
    /// What goes to the agent with the text. Absent or `null` is nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attached_context: Option<Vec<Attachment>>,
    /// When to answer. Absent or `null` is `accepted`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wait: Option<Wait>,
}

/// What became of a notification.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct InjectResponse {
    /// False if the chat was free and nothing held the message when it was accepted.
    pub queued: bool,
    /// The message's id. For a `duplicate`, the original's.
    pub id: String,
    /// How far the message has come.
    pub status: Status,
    /// The mode really used.
    pub mode: Mode,
}

/// How a message meets a running turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    /// Wait until the chat is free.
    #[default]
    Queued,
    /// Join the running turn. Without the user's approval, a running turn or room in it, the
    /// message goes as `queued`.
    Steering,
}

/// When `inject` answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Wait {
    /// Once the message is stored.
    #[default]
    Accepted,
    /// Once the agent has taken the message up.
    Delivered,
}

/// How far a message has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Status {
    /// It is stored. It will be delivered once, or the user will be told.
    Accepted,
    /// It is stored, and held until the user approves this client.
    AwaitingApproval,
    /// The agent has taken it up.
    Delivered,
    /// It repeats an earlier message and was not stored again.
    Duplicate,
    /// While it waited for delivery, a newer message on its topic took its place.
    Replaced,
}

/// Something that goes to the agent with the text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema), schemars(!try_from))]
#[serde(tag = "kind", rename_all = "camelCase", try_from = "AttachmentFields")]
pub enum Attachment {
    /// A file, by reference.
    File {
        /// Absolute, or relative to the chat's first folder. With links followed, it must lie
        /// inside the chat's folders.
        path: String,
    },
    /// A directory, by reference.
    Directory {
        /// As for a file.
        path: String,
    },
    /// A picture.
    #[serde(rename_all = "camelCase")]
    Image {
        /// `image/png`, `image/jpeg`, `image/gif` or `image/webp`.
        mime_type: String,
        /// The picture's bytes in base64.
        data: String,
    },
    /// A piece of text.
    Text {
        /// What to call it.
        name: String,
        /// Its content.
        text: String,
    },
    /// A command's output.
    Terminal {
        /// What to call it, usually the command.
        name: String,
        /// The output.
        text: String,
    },
}

/// Serde buffers a tagged enum's whole object before it looks at the tag, which would let one line
/// cost many times its size. A flat struct is read in a single pass.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct AttachmentFields {
    kind: AttachmentKind,
    path: Option<String>,
    mime_type: Option<String>,
    data: Option<String>,
    name: Option<String>,
    text: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum AttachmentKind {
    File,
    Directory,
    Image,
    Text,
    Terminal,
}

impl TryFrom<AttachmentFields> for Attachment {
    type Error = String;

    fn try_from(fields: AttachmentFields) -> Result<Self, String> {
        let need = |value: Option<String>, name| value.ok_or(format!("missing field `{name}`"));
        let AttachmentFields { kind, path, mime_type, data, name, text } = fields;
        Ok(match kind {
            AttachmentKind::File => Self::File { path: need(path, "path")? },
            AttachmentKind::Directory => Self::Directory { path: need(path, "path")? },
            AttachmentKind::Image => {
                Self::Image { mime_type: need(mime_type, "mimeType")?, data: need(data, "data")? }
            }
            AttachmentKind::Text => {
                Self::Text { name: need(name, "name")?, text: need(text, "text")? }
            }
            AttachmentKind::Terminal => {
                Self::Terminal { name: need(name, "name")?, text: need(text, "text")? }
            }
        })
    }
}

/// An integer as JSON Schema counts them, so `60.0` too: many languages compute seconds as floats.
fn whole<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u32>, D::Error> {
    let Some(number) = Option::<serde_json::Number>::deserialize(input)? else { return Ok(None) };
    let whole = number.as_f64().filter(|&number| f64::from(number as u32) == number);
    let error = || de::Error::custom(format!("expected a whole number up to {}", u32::MAX));
    whole.map(|number| Some(number as u32)).ok_or_else(error)
}
