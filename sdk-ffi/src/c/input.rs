//! The structs that C passes in, and how they are checked and copied.

use std::{ffi::c_char, slice, time::Duration};

use chatpipe::{Attachment, InjectRequest, Message, Mode, Result, Wait, attach};

use crate::sender::{Patience, Settings, invalid};

/// As a timeout or retry period: no limit.
pub const CHATPIPE_FOREVER: u32 = 0xFFFF_FFFF;

/// Bytes and their count. They may hold NUL and need not end in it. NULL `data` means absent.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct chatpipe_str {
    /// The first byte.
    pub data: *const c_char,
    /// How many bytes there are.
    pub len: usize,
}

/// The choices that make a client.
#[repr(C)]
pub struct chatpipe_options {
    /// The name that the user approves, and the default label. Default: the executable's name.
    pub name: chatpipe_str,
    /// The pipe's name or full address. Default: CHATPIPE_PIPE from the environment.
    pub pipe: chatpipe_str,
    /// The channel's token. Default: CHATPIPE_TOKEN from the environment.
    pub token: chatpipe_str,
    /// How long one attempt may take. Default: 30 seconds, and no limit on the wait for delivery.
    pub timeout_ms: u32,
    /// For how long a retryable failure is tried again. Default: no second try.
    pub retry_for_ms: u32,
}

/// One notification.
#[repr(C)]
pub struct chatpipe_message {
    /// The text. It may be absent or empty only when something is attached.
    pub text: chatpipe_str,
    /// Who or what the chat row names. Default: the client's name.
    pub label: chatpipe_str,
    /// An idempotency key: for 24 hours, sending it again delivers nothing more.
    pub id: chatpipe_str,
    /// Replaces this client's still-held message on the same topic.
    pub topic: chatpipe_str,
    /// What goes to the agent with the text.
    pub attachments: *const chatpipe_attachment,
    /// How many attachments there are.
    pub attachment_count: usize,
    /// Expire after this long rather than arrive late. Default: never.
    pub ttl_seconds: u32,
    /// In place of the client's timeout, for this call.
    pub timeout_ms: u32,
    /// In place of the client's retry period, for this call.
    pub retry_for_ms: u32,
    /// Join the running turn, if the user allows it, instead of waiting until the chat is free.
    pub steering: bool,
    /// Answer once the agent has taken the message up, instead of once it is stored.
    pub wait_delivered: bool,
}

/// Something that goes to the agent with the text.
#[repr(C)]
pub struct chatpipe_attachment {
    /// A `chatpipe_attachment_kind`.
    pub kind: u32,
    /// The path, or what to call the text.
    pub name: chatpipe_str,
    /// The picture's bytes, or the text.
    pub content: chatpipe_str,
}

/// What an attachment is.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum chatpipe_attachment_kind {
    /// The file or directory at `name`, by reference. It must lie inside the chat's folders.
    CHATPIPE_ATTACH_PATH = 0,
    /// A PNG, JPEG, GIF or WebP picture: the bytes in `content`, or else the file at `name`.
    CHATPIPE_ATTACH_IMAGE = 1,
    /// The text in `content`, called `name`.
    CHATPIPE_ATTACH_TEXT = 2,
    /// The output in `content` of the command in `name`.
    CHATPIPE_ATTACH_TERMINAL = 3,
}

/// Wraps a NUL-terminated string without copying it. NULL gives an absent string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn chatpipe_cstr(text: *const c_char) -> chatpipe_str {
    // SAFETY: a pointer that is not null leads to a NUL-terminated string.
    let len = (!text.is_null()).then(|| unsafe { std::ffi::CStr::from_ptr(text) }.count_bytes());
    chatpipe_str { data: text, len: len.unwrap_or(0) }
}

// The types above are only ever filled in by C, which vouches for their pointers during the call.

impl chatpipe_str {
    fn bytes(&self, field: &str) -> Result<Option<&[u8]>> {
        // SAFETY: the caller vouches for `len` bytes at `data`.
        unsafe { elements(field, self.data.cast(), self.len) }
    }

    pub fn text(&self, field: &str) -> Result<Option<String>> {
        let text = self.bytes(field)?.map(str::from_utf8).transpose();
        let text = text.map_err(|error| invalid(format!("`{field}` is not UTF-8: {error}")))?;
        Ok(text.map(str::to_owned))
    }

    fn required(&self, field: &str) -> Result<String> {
        self.text(field)?.ok_or_else(|| invalid(format!("`{field}` is NULL")))
    }
}

/// `None` is NULL, which asks for every default.
pub fn settings(options: Option<&chatpipe_options>) -> Result<Settings> {
    let Some(options) = options else { return Ok(Settings::default()) };
    Ok(Settings {
        name: options.name.text("name")?,
        pipe: options.pipe.text("pipe")?,
        token: options.token.text("token")?,
        patience: patience(options.timeout_ms, options.retry_for_ms),
    })
}

impl chatpipe_message {
    pub fn read(&self) -> Result<(Message, Patience)> {
        // SAFETY: the caller vouches for `attachment_count` attachments.
        let attached = unsafe { elements("attachments", self.attachments, self.attachment_count) }?;
        let attached = attached.map(|all| all.iter().map(chatpipe_attachment::read).collect());
        let request = InjectRequest {
            text: self.text.text("text")?.unwrap_or_default(),
            label: self.label.text("label")?,
            mode: self.steering.then_some(Mode::Steering),
            id: self.id.text("id")?,
            topic: self.topic.text("topic")?,
            ttl_seconds: (self.ttl_seconds != 0).then_some(self.ttl_seconds),
            attached_context: attached.transpose()?,
            wait: self.wait_delivered.then_some(Wait::Delivered),
        };
        Ok((request.into(), patience(self.timeout_ms, self.retry_for_ms)))
    }
}

impl chatpipe_attachment {
    fn read(&self) -> Result<Attachment> {
        use chatpipe_attachment_kind::*;

        let name = || self.name.required("attachment.name");
        let content = || self.content.required("attachment.content");
        // C may put any number in an enum, so the field is a plain integer.
        let kinds = [
            CHATPIPE_ATTACH_PATH,
            CHATPIPE_ATTACH_IMAGE,
            CHATPIPE_ATTACH_TEXT,
            CHATPIPE_ATTACH_TERMINAL,
        ];
        match kinds.into_iter().find(|&kind| kind as u32 == self.kind) {
            Some(CHATPIPE_ATTACH_PATH) => attach::path(name()?),
            Some(CHATPIPE_ATTACH_IMAGE) => match self.content.bytes("attachment.content")? {
                Some(bytes) => attach::image(bytes),
                None => attach::image_file(name()?),
            },
            Some(CHATPIPE_ATTACH_TEXT) => Ok(attach::text(name()?, content()?)),
            Some(CHATPIPE_ATTACH_TERMINAL) => Ok(attach::terminal(name()?, content()?)),
            None => Err(invalid(format!("`attachment.kind` cannot be {}", self.kind))),
        }
    }
}

/// What a pointer that must not be NULL leads to.
pub fn required<T>(argument: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| invalid(format!("`{argument}` is NULL")))
}

/// `None` if `first` is null and `count` is zero.
unsafe fn elements<'a, T>(field: &str, first: *const T, count: usize) -> Result<Option<&'a [T]>> {
    if first.is_null() && count == 0 {
        Ok(None)
    } else if first.is_null() || count > isize::MAX as usize / size_of::<T>() {
        Err(invalid(format!("`{field}` cannot have a length of {count}")))
    } else {
        // SAFETY: the caller vouches for `count` elements at `first`.
        Ok(Some(unsafe { slice::from_raw_parts(first, count) }))
    }
}

fn patience(timeout_ms: u32, retry_for_ms: u32) -> Patience {
    let duration = |milliseconds| match milliseconds {
        0 => None,
        CHATPIPE_FOREVER => Some(Duration::MAX),
        _ => Some(Duration::from_millis(milliseconds.into())),
    };
    Patience { timeout: duration(timeout_ms), retry_for: duration(retry_for_ms) }
}
