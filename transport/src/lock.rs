//! Exclusive claims that the operating system releases when their holder dies.

use std::{
    fs,
    io::{self, Write},
    process,
};

use crate::{PipeName, name::digest, sys};

/// A claim on a key among all processes of this OS user. It ends when it is dropped or its process
/// dies, and children do not inherit it.
#[derive(Debug)]
pub struct Lock {
    _file: sys::LockFile,
}

impl Lock {
    /// Claims `key` without waiting.
    pub fn acquire(key: &str) -> Result<Self, ClaimError> {
        // A folded name has no lower case, so no key can be taken for one.
        Self::on_file(&digest(&format!("key:{key}")))
    }

    /// The lock file has the same stem as the socket, so that a dead owner's can be found.
    pub(crate) fn on_pipe(name: &PipeName) -> Result<Self, ClaimError> {
        Self::on_file(&digest(&name.folded()))
    }

    fn on_file(stem: &str) -> Result<Self, ClaimError> {
        let path = sys::lock_dir()?.join(format!("{stem}.lock"));
        let Some(lock_file) = sys::LockFile::try_lock(&path)? else {
            let holder = fs::read_to_string(&path).ok().filter(|holder| !holder.is_empty());
            return Err(ClaimError::Taken { holder: holder.unwrap_or("another process".into()) });
        };
        // The note is a courtesy, so a full disk does not cost us the lock.
        let mut file = &lock_file.file;
        let _ = file.set_len(0).and_then(|()| file.write_all(this_process().as_bytes()));
        Ok(Self { _file: lock_file })
    }
}

/// Why a lock or a pipe could not be claimed.
#[derive(Debug, thiserror::Error)]
pub enum ClaimError {
    /// Somebody else has it.
    #[error("it is in use by {holder}")]
    Taken {
        /// Who has it, such as `process 123 (chatpipe)`.
        holder: String,
    },
    /// The operating system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
}

fn this_process() -> String {
    let executable = std::env::current_exe().unwrap_or_default();
    match executable.file_stem() {
        Some(program) => format!("process {} ({})", process::id(), program.display()),
        None => format!("process {}", process::id()),
    }
}
