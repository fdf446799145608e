//! Checks what a message says against the limits, and cleans it.

use std::{path::PathBuf, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use chatpipe_schema::{
    Attachment, ErrorKind, InjectRequest, Limits, Mode, RpcError, control::MessageKey,
};
use sha2::{Digest as _, Sha256};

use super::{credential::Sender, invalid, paths};
use crate::{
    message::{Body, ClientName, Digest, Header, Millis, Part, Size},
    text,
};

/// Proof that a message is well formed, clean and within the limits.
pub(crate) struct Draft {
    pub id: Option<Arc<str>>,
    pub label: String,
    pub summary: String,
    pub topic: Option<Arc<str>>,
    pub mode: Mode,
    pub ttl_seconds: Option<u32>,
    pub digest: Digest,
    pub size: Size,
    pub body: Body,
}

impl Draft {
    /// The message as accepted `now`. An id made for it ends with `id_suffix`.
    pub fn into_message(
        self,
        key: MessageKey,
        client: ClientName,
        id_suffix: &str,
        now: Millis,
    ) -> (Header, Body) {
        let Self { id, label, summary, topic, ttl_seconds, digest, size, body, .. } = self;
        let id = id.unwrap_or_else(|| format!("{:x}{id_suffix}", key.0).into());
        let expires = ttl_seconds.map(|seconds| now + Millis::from(seconds) * 1000);
        let accepted = now;
        (Header { key, client, id, label, summary, topic, accepted, expires, digest, size }, body)
    }
}

/// Checks `request`. Attached paths must lie inside `folders`.
pub(crate) fn check(
    request: InjectRequest,
    sender: &Sender,
    folders: &[PathBuf],
    limits: &Limits,
) -> Result<Draft, RpcError> {
    let attachments = request.attached_context.unwrap_or_default();
    check_amounts(&request.text, &attachments, limits)?;
    if request.ttl_seconds == Some(0) {
        return Err(invalid("ttlSeconds", "is 0", "Give 1 or more, or leave it out."));
    }
    let name = |field, value: Option<String>| {
        let Some(value) = value else { return Ok(None) };
        check_name(field, &value, limits).map(|()| Some(sender.hide_token(value.into())))
    };
    let id = name("id", request.id)?.map(Arc::from);
    let topic = name("topic", request.topic)?.map(Arc::<str>::from);
    let label = name("label", request.label)?;
    let label = text::one_line(label.as_deref().unwrap_or(sender.client()));

    let text = clean(&request.text, sender);
    let parts = (attachments.into_iter().enumerate())
        .map(|(index, attachment)| check_attachment(index, attachment, sender, folders, limits))
        .collect::<Result<Vec<_>, _>>()?;
    let summary = match (text::summary(&text), parts.len()) {
        (summary, _) if !summary.is_empty() => summary,
        (_, 0) => return Err(invalid("text", "is blank", "Send some text, or attach something.")),
        (_, 1) => "1 attachment".to_owned(),
        (_, count) => format!("{count} attachments"),
    };
    let body = Body { text, parts };
    let (digest, size) = measure(&label, topic.as_deref(), &body);
    let (mode, ttl_seconds) = (request.mode.unwrap_or_default(), request.ttl_seconds);
    Ok(Draft { id, label, summary, topic, mode, ttl_seconds, digest, size, body })
}

/// Checks a client's name, or a label, id or topic.
pub(crate) fn check_name(field: &str, name: &str, limits: &Limits) -> Result<(), RpcError> {
    let most = limits.max_label_chars;
    if name.chars().nth(most).is_some() {
        let hint = format!("Shorten it to {most} characters.");
        Err(invalid(field, "is longer than maxLabelChars", &hint))
    } else if name.contains('\0') || text::one_line(name).is_empty() {
        Err(invalid(field, "is blank or contains NUL", "Give it some visible text."))
    } else {
        Ok(())
    }
}

fn check_amounts(text: &str, attachments: &[Attachment], limits: &Limits) -> Result<(), RpcError> {
    let too_large = |message: String, hint| Err(RpcError::new(ErrorKind::TooLarge, message, hint));
    if attachments.len() > limits.max_attachments {
        let message = format!("`attachedContext` has more than {} items", limits.max_attachments);
        return too_large(message, "Attach fewer, or attach their directory.");
    }
    let attached_text = attachments.iter().map(|attachment| match attachment {
        Attachment::Text { text, .. } | Attachment::Terminal { text, .. } => text.len(),
        _ => 0,
    });
    let (bytes, most) = (text.len() + attached_text.sum::<usize>(), limits.max_text_bytes);
    if bytes > most {
        let message = format!("`text` and text attachments have {bytes} bytes, over {most}");
        return too_large(message, "Send the part that matters, and attach the rest as a file.");
    }
    Ok(())
}

fn check_attachment(
    index: usize,
    attachment: Attachment,
    sender: &Sender,
    folders: &[PathBuf],
    limits: &Limits,
) -> Result<Part, RpcError> {
    let field = |name| format!("attachedContext[{index}].{name}");
    let path_part = |path: String, directory| {
        let path = folders.first().map(|folder| folder.join(path)).unwrap_or_default();
        if paths::resolve(&path, directory, folders).is_some() {
            return Ok(Part::Path { path, directory });
        }
        // One answer for every cause, so that a sender cannot probe what exists elsewhere.
        let kind = if directory { "directory" } else { "file" };
        let problem = format!("is not a {kind} inside the chat's folders");
        let hint = "Attach something that exists in the chat's workspace, or send it as text.";
        Err(invalid(&field("path"), &problem, hint))
    };
    let text_part = |name: String, text: String, terminal| {
        check_name(&field("name"), &name, limits)?;
        let name = sender.hide_token(text::one_line(&name).into());
        Ok(Part::Text { name, text: clean(&text, sender), terminal })
    };
    match attachment {
        Attachment::File { path } => path_part(path, false),
        Attachment::Directory { path } => path_part(path, true),
        Attachment::Text { name, text } => text_part(name, text, false),
        Attachment::Terminal { name, text } => text_part(name, text, true),
        Attachment::Image { mime_type, mut data } => {
            let signature: &[u8] = match mime_type.as_str() {
                "image/png" => b"\x89PNG",
                "image/jpeg" => b"\xFF\xD8\xFF",
                "image/gif" => b"GIF8",
                "image/webp" => b"RIFF",
                _ => {
                    let hint = "Use image/png, image/jpeg, image/gif or image/webp.";
                    return Err(invalid(&field("mimeType"), "is not a known image type", hint));
                }
            };
            // The `base64` command wraps its lines.
            if memchr::memchr(b'\n', data.as_bytes()).is_some() {
                data = data.lines().collect();
            }
            // A broken image would stay in the chat's history and fail every later turn.
            if !BASE64_STANDARD.decode(&data).is_ok_and(|bytes| bytes.starts_with(signature)) {
                let hint = "Send the image file's bytes in standard base64, with no data: prefix.";
                return Err(invalid(
                    &field("data"),
                    &format!("is not {mime_type} in base64"),
                    hint,
                ));
            }
            Ok(Part::Image { mime_type, data })
        }
    }
}

fn clean(text: &str, sender: &Sender) -> String {
    sender.hide_token(text::clean(text))
}

fn measure(label: &str, topic: Option<&str>, body: &Body) -> (Digest, Size) {
    let mut hasher = Sha256::new();
    let mut feed = |piece: &[u8]| {
        hasher.update((piece.len() as u64).to_le_bytes());
        hasher.update(piece);
    };
    feed(label.as_bytes());
    feed(topic.unwrap_or_default().as_bytes());
    feed(body.text.as_bytes());
    let text_bytes = body.text.len();
    let mut size = Size { text_bytes, bytes: text_bytes, attachments: body.parts.len() };
    for part in &body.parts {
        let (name, content) = match part {
            Part::Path { path, .. } => ("", path.as_os_str().as_encoded_bytes()),
            Part::Image { mime_type, data } => (mime_type.as_str(), data.as_bytes()),
            Part::Text { name, text, .. } => {
                size.text_bytes += text.len();
                (name.as_str(), text.as_bytes())
            }
        };
        size.bytes += content.len();
        feed(name.as_bytes());
        feed(content);
    }
    let digest = *hasher.finalize().first_chunk().expect("SHA-256 has 32 bytes");
    (digest, size)
}
