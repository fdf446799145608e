//! Makes the attachments that [`Message::attach`](crate::Message::attach) takes.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::Path,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use chatpipe_schema::Attachment;

use crate::{Error, ErrorKind, Result};

/// Far past a channel's own limit, which is not known yet. It only bounds what is read.
const MAX_IMAGE_BYTES: usize = 64 << 20;

const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// A file or directory, by reference. It must exist, inside the chat's folders.
pub fn path(path: impl AsRef<Path>) -> Result<Attachment> {
    let given = path.as_ref();
    let metadata = fs::metadata(given).map_err(|error| unreadable(given, &error))?;
    let path = absolute(given)?;
    Ok(if metadata.is_dir() { Attachment::Directory { path } } else { Attachment::File { path } })
}

/// A PNG, JPEG, GIF or WebP picture, read now. The file may lie anywhere.
pub fn image_file(path: impl AsRef<Path>) -> Result<Attachment> {
    let mut bytes = Vec::new();
    File::open(&path)
        .and_then(|file| file.take(MAX_IMAGE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| unreadable(path.as_ref(), &error))?;
    image(&bytes)
}

/// A PNG, JPEG, GIF or WebP picture. Its bytes tell which.
pub fn image(bytes: &[u8]) -> Result<Attachment> {
    let known = infer::get(bytes).map(|kind| kind.mime_type());
    let Some(mime_type) = known.filter(|mime_type| IMAGE_TYPES.contains(mime_type)) else {
        let message = "the picture is not a PNG, JPEG, GIF or WebP image";
        let hint = "Convert it, or attach it by its path.";
        return Err(Error::new(ErrorKind::InvalidParams, message, hint));
    };
    if bytes.len() > MAX_IMAGE_BYTES {
        let message = format!("the picture has more than {MAX_IMAGE_BYTES} bytes");
        return Err(Error::new(ErrorKind::TooLarge, message, "Scale it down."));
    }
    Ok(Attachment::Image { mime_type: mime_type.to_owned(), data: BASE64_STANDARD.encode(bytes) })
}

/// A named piece of text.
pub fn text(name: impl Into<String>, text: impl Into<String>) -> Attachment {
    Attachment::Text { name: name.into(), text: text.into() }
}

/// A command's output, usually named after the command.
pub fn terminal(name: impl Into<String>, output: impl Into<String>) -> Attachment {
    Attachment::Terminal { name: name.into(), text: output.into() }
}

pub(crate) fn absolute(path: &Path) -> Result<String> {
    let absolute = std::path::absolute(path).map_err(|error| unreadable(path, &error))?;
    absolute.into_os_string().into_string().map_err(|_| {
        let message = format!("the path {path:?} is not Unicode");
        Error::new(ErrorKind::InvalidParams, message, "Rename it, or attach its content as text.")
    })
}

fn unreadable(path: &Path, error: &io::Error) -> Error {
    let hint = "Check the path. A relative one starts at the current directory.";
    Error::new(ErrorKind::InvalidParams, format!("cannot attach {path:?}: {error}"), hint)
}
