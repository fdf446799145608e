//! Pipes as Windows named pipes that admit one user.

mod files;
mod security;
mod stream;

use std::{io, os::windows::io::AsHandle};

use interprocess::os::windows::{
    named_pipe::{PipeListenerOptions, pipe_mode::Bytes, tokio::PipeListener},
    security_descriptor::AsSecurityDescriptor,
};
use tokio::net::windows::named_pipe::{
    ClientOptions, NamedPipeClient, NamedPipeServer, ServerOptions,
};
use windows_sys::Win32::{
    Foundation::ERROR_PIPE_BUSY, Security::SECURITY_ATTRIBUTES,
    Storage::FileSystem::SECURITY_IDENTIFICATION,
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
        let options = PipeListenerOptions::new()
            .path(address.as_str())
            .security_descriptor(Some(security::owner_only("")?))
            .accept_remote(false)
            .inheritable(false)
            .input_buffer_size_hint(BUFFER_BYTES)
            .output_buffer_size_hint(BUFFER_BYTES);
        // `interprocess` asks for the first instance, which fails if the pipe exists.
        match options.create_tokio_duplex() {
            Ok(listener) => Ok(Self(listener)),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied || is_busy(&error) => {
                let taken = || ClaimError::Taken { holder: "another program".into() };
                let instance = rejoin(address).ok_or_else(taken)?;
                Ok(Self(PipeListener::from_tokio_and_options(instance, options.to_owned()?)))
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

/// A new instance of an existing pipe, if that is ours and nobody listens on it.
///
/// A pipe lasts as long as any handle on it. Without this, one idle sender would keep a pinned
/// channel from reopening after its broker has gone.
fn rejoin(address: &Address) -> Option<NamedPipeServer> {
    if dial(address).is_ok() {
        return None;
    }
    // It counts only if the pipe has just vanished. Otherwise the pipe keeps its own.
    let descriptor = security::owner_only("").ok()?;
    let mut attributes = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: descriptor.as_sd().cast_mut(),
        bInheritHandle: 0,
    };
    let mut options = ServerOptions::new();
    options.reject_remote_clients(true).in_buffer_size(BUFFER_BYTES).out_buffer_size(BUFFER_BYTES);
    // SAFETY: the attributes and their descriptor outlive the call.
    let instance = unsafe {
        options.create_with_security_attributes_raw(address.as_str(), (&raw mut attributes).cast())
    };
    let instance = instance.ok()?;
    let owner = security::owner_of(instance.as_handle()).ok()?;
    (owner == security::this_user().ok()?).then_some(instance)
}

/// At identification level the listener can learn who we are, but cannot act as us.
fn dial(address: &Address) -> io::Result<NamedPipeClient> {
    ClientOptions::new().security_qos_flags(SECURITY_IDENTIFICATION).open(address.as_str())
}

pub async fn connect(address: &Address) -> io::Result<Stream> {
    let pipe = dial(address)?;
    if security::owner_of(pipe.as_handle())? != security::this_user()? {
        return Err(foreign(address));
    }
    Ok(Stream::dialled(pipe))
}

/// Whether every instance of the pipe is taken.
pub fn is_busy(error: &io::Error) -> bool {
    error.raw_os_error() == Some(ERROR_PIPE_BUSY.cast_signed())
}

pub fn is_own_process(process_id: u32) -> bool {
    matches!((security::user_of(process_id), security::this_user()), (Ok(its), Ok(ours)) if its == ours)
}
