//! The client handle and its blocking calls.

use std::{ffi::c_char, mem::MaybeUninit};

use super::{
    error::{chatpipe_status, guard},
    input::{chatpipe_cstr, chatpipe_message, chatpipe_options, chatpipe_str, required, settings},
    receipt::{OwnedReceipt, chatpipe_receipt},
};
use crate::sender::{Patience, Sender, Settings};

/// Sends to one chat. It connects when it is first used, and again when it needs to.
pub struct chatpipe_client(pub Sender);

/// The limits of a channel that decide how large a message may be.
#[repr(C)]
pub struct chatpipe_limits {
    /// The most bytes of text in one message. Text attachments count.
    pub max_text_bytes: usize,
    /// The most bytes in one encoded message, pictures included.
    pub max_frame_bytes: usize,
    /// The most characters in a label, name, id or topic.
    pub max_label_chars: usize,
    /// The most attachments in one message.
    pub max_attachments: usize,
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn chatpipe_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Sends `text` to the chat that the environment names, on a connection of its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn chatpipe_inject(text: *const c_char) -> chatpipe_status {
    guard(|| {
        // SAFETY: `text` is null or NUL-terminated.
        let text = required("text", unsafe { chatpipe_cstr(text) }.text("text")?)?;
        Sender::new(Settings::default())?.inject(text.into(), Patience::default()).map(drop)
    })
}

/// Makes a client. `options` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn chatpipe_client_new(
    options: Option<&chatpipe_options>,
    client: Option<&mut MaybeUninit<Box<chatpipe_client>>>,
) -> chatpipe_status {
    guard(|| {
        let client = required("client", client)?;
        client.write(Box::new(chatpipe_client(Sender::new(settings(options)?)?)));
        Ok(())
    })
}

/// Makes a client for the chat that started this process or made an MCP tool call. `meta` is that
/// call's `_meta` as JSON, or absent. `options` may be NULL; its pipe and token are not used.
#[unsafe(no_mangle)]
pub extern "C" fn chatpipe_client_for_caller(
    meta: chatpipe_str,
    options: Option<&chatpipe_options>,
    client: Option<&mut MaybeUninit<Box<chatpipe_client>>>,
) -> chatpipe_status {
    guard(|| {
        let client = required("client", client)?;
        let sender = Sender::for_caller(meta.text("meta")?.as_deref(), settings(options)?)?;
        client.write(Box::new(chatpipe_client(sender)));
        Ok(())
    })
}

/// Checks the pipe and token without sending a message. `limits` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn chatpipe_client_connect(
    client: Option<&chatpipe_client>,
    limits: Option<&mut MaybeUninit<chatpipe_limits>>,
) -> chatpipe_status {
    guard(|| {
        let known = required("client", client)?.0.connect()?.limits;
        if let Some(limits) = limits {
            limits.write(chatpipe_limits {
                max_text_bytes: known.max_text_bytes,
                max_frame_bytes: known.max_frame_bytes,
                max_label_chars: known.max_label_chars,
                max_attachments: known.max_attachments,
            });
        }
        Ok(())
    })
}

/// Sends one notification and waits for the answer. `receipt` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn chatpipe_client_inject(
    client: Option<&chatpipe_client>,
    message: Option<&chatpipe_message>,
    receipt: Option<&mut MaybeUninit<*mut chatpipe_receipt>>,
) -> chatpipe_status {
    guard(|| {
        let (message, patience) = required("message", message)?.read()?;
        let answer = required("client", client)?.0.inject(message, patience)?;
        if let Some(receipt) = receipt {
            receipt.write(Box::into_raw(Box::new(OwnedReceipt::from(answer))).cast());
        }
        Ok(())
    })
}

/// Hangs up. Calls in progress, on any thread, and later ones fail with CHATPIPE_CLOSED. Messages
/// that were accepted are still delivered.
#[unsafe(no_mangle)]
pub extern "C" fn chatpipe_client_close(client: Option<&chatpipe_client>) {
    guard(|| {
        client.inspect(|client| client.0.close());
        Ok(())
    });
}

/// Closes a client and frees it. Calls that were only started may still be in progress.
#[unsafe(no_mangle)]
pub extern "C" fn chatpipe_client_free(client: Option<Box<chatpipe_client>>) {
    chatpipe_client_close(client.as_deref());
    guard(|| {
        drop(client);
        Ok(())
    });
}
