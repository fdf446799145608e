//! Everything about a channel that depends on the operating system: where its pipe lives, who may
//! use it, and who owns it.
//!
//! A pipe is a Unix socket or a Windows named pipe. Both ends check the other's OS user before a
//! byte is exchanged. This crate knows nothing of tokens or of what travels through a pipe.

mod lock;
mod name;
mod pipe;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod sys;

use std::{io, path::Path};

pub use lock::{ClaimError, Lock};
pub use name::{Address, NameError, PipeName};
pub use pipe::{Listener, Peer, connect};
pub use sys::Stream;

/// Makes sure that `path` is a directory that only this OS user can enter.
///
/// It is created with its parents if it is missing, and tightened if it is ours. On Windows, what
/// is put in it inherits the restriction.
///
/// # Errors
///
/// [`io::ErrorKind::PermissionDenied`] if another user owns it or a link in its place, or on Unix
/// the directory that holds it.
pub fn private_dir(path: &Path) -> io::Result<()> {
    if let Some(parent) = path.parent() {
        std::fs::create_dir_all(parent)?;
        #[cfg(unix)]
        sys::check_parent(parent)?;
    }
    sys::private_dir(path)
}

/// Whether a process with this id runs, and this OS user may control it.
pub fn is_own_process(process_id: u32) -> bool {
    sys::is_own_process(process_id)
}

/// The refusal of something that may have been planted for us to find.
fn foreign(what: impl std::fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, format!("{what} belongs to another OS user"))
}
