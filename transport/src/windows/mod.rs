//! Pipes as Windows named pipes that admit one user.

mod files;
mod security;
mod stream;

use std::{io, os::windows::io::AsHandle};

use interprocess::os::windows::named_pipe::{
    PipeListenerOptions, pipe_mode::Bytes, tokio::PipeListener,
};
use tokio::net::windows::named_pipe::ClientOptions;
use windows_sys::Win32::{
    Foundation::ERROR_PIPE_BUSY, Storage::FileSystem::SECURITY_IDENTIFICATION,
};

pub use files::{LockFile, lock_dir, private_dir};
pub use security::executable_of;
pub use stream::Stream;

use crate::{Address, ClaimError, NameError, PipeName, foreign, name::digest};

const PREFIX: &str = r"\\.\pipe\";

/// The default of 512 bytes would cost a long message hundreds of context switches.
const BUFFER_BYTES: u32 = 64 << 10;

pub const ADDRESS_RULE: &str = r"\\.\pipe\ followed by the name of a pipe on this machine";

pub fn address_of(name: &PipeName) -> String {
    if survives_win32(name.as_str()) {
        format!("{PREFIX}{name}")
    } else {
        format!("{PREFIX}chatpipe-{}", digest(&name.folded()))
    }
}

/// `None` if `text` is not meant as an address.
pub fn full_address(text: &str) -> Option<Result<String, NameError>> {
    text.starts_with(r"\\").then(|| match text.split_at_checked(PREFIX.len()) {
        Some((prefix, name)) if prefix.eq_ignore_ascii_case(PREFIX) && survives_win32(name) => {
            PipeName::new(name).map(|name| address_of(&name))
        }
        _ => Err(NameError::Address),
    })
}

/// Win32 turns `/` into `\`, resolves `..`, and trims trailing dots and spaces. Left to that, two
/// names could meet, and `../UNC/host/pipe/x` would leave the machine.
fn survives_win32(name: &str) -> bool {
    !name.contains('/') && !name.ends_with(['.', ' '])
}

#[derive(Debug)]
pub struct Listener(PipeListener<Bytes, Bytes>);

impl Listener {
    pub fn bind(address: &Address) -> Result<Self, ClaimError> {
        // `interprocess` asks for the first instance, which fails if the name is squatted.
        let listener = PipeListenerOptions::new()
            .path(address.as_str())
            .security_descriptor(Some(security::owner_only("")?))
            .accept_remote(false)
            .inheritable(false)
            .input_buffer_size_hint(BUFFER_BYTES)
            .output_buffer_size_hint(BUFFER_BYTES)
            .create_tokio_duplex();
        match listener {
            Ok(listener) => Ok(Self(listener)),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied || is_busy(&error) => {
                let holder = "another program, or a sender that is still connected".into();
                Err(ClaimError::Taken { holder })
            }
            Err(error) => Err(error.into()),
        }
    }

    /// The next connection and its process id, or `None` if it was another user's.
    pub async fn accept(&self) -> io::Result<Option<(Stream, Option<u32>)>> {
        let pipe = self.0.accept().await?;
        let process_id = pipe.client_process_id().ok();
        // The DACL is the gate. This second look cannot insist on an answer, because a sender may
        // write and exit before it is accepted.
        let user = process_id.and_then(|id| security::user_of(id).ok());
        if user.is_some_and(|user| security::this_user().is_ok_and(|this| this != user)) {
            return Ok(None);
        }
        Ok(Some((Stream::accepted(pipe), process_id)))
    }
}

pub async fn connect(address: &Address) -> io::Result<Stream> {
    // At identification level the listener can learn who we are, but cannot act as us.
    let pipe =
        ClientOptions::new().security_qos_flags(SECURITY_IDENTIFICATION).open(address.as_str())?;
    if security::owner_of(pipe.as_handle())? != security::this_user()? {
        return Err(foreign(address));
    }
    Ok(Stream::dialled(pipe))
}

/// Whether every instance of the pipe is taken.
pub fn is_busy(error: &io::Error) -> bool {
    error.raw_os_error() == Some(ERROR_PIPE_BUSY.cast_signed())
}
