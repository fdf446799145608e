//! Directories and lock files that no other user can have prepared.

use std::{
    fs::{self, DirBuilder, File, Metadata, Permissions, TryLockError},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
};

use super::user_id;
use crate::foreign;

const OWNER_ONLY: u32 = 0o700;
const STICKY: u32 = 0o1000;

/// Where sockets and locks live. MCP hosts strip the environment, so no variable has a say.
pub fn runtime_dir() -> PathBuf {
    format!("/tmp/chatpipe-{}", user_id()).into()
}

/// Refuses anything but a real directory of ours, or nothing, in the runtime directory's place.
pub fn check_runtime_dir() -> io::Result<()> {
    let path = runtime_dir();
    match own_entry(&path)? {
        Some(entry) if !entry.is_dir() => Err(refusal(&path, "is a link or a file; remove it")),
        _ => Ok(()),
    }
}

pub fn lock_dir() -> io::Result<PathBuf> {
    check_runtime_dir()?;
    let path = runtime_dir();
    private_dir(&path)?;
    Ok(path)
}

/// Refuses another user's directory, since they could swap whatever we put in it.
pub fn check_parent(path: &Path) -> io::Result<()> {
    let owner = fs::metadata(path.join("."))?.uid();
    if owner == user_id() || owner == 0 { Ok(()) } else { Err(foreign(path.display())) }
}

pub fn private_dir(path: &Path) -> io::Result<()> {
    match DirBuilder::new().mode(OWNER_ONLY).create(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    // A trailing slash would have even `lstat` follow a link.
    own_entry(path.components().as_path())?;
    let directory = File::options().read(true).custom_flags(libc::O_DIRECTORY).open(path)?;
    let metadata = directory.metadata()?;
    if metadata.uid() != user_id() {
        Err(foreign(path.display()))
    } else if metadata.mode() & STICKY != 0 {
        // Root owns /tmp, and tightening that would break the machine.
        Err(refusal(path, "is shared by all users; choose a directory inside it"))
    } else if metadata.mode() & 0o777 != OWNER_ONLY {
        directory.set_permissions(Permissions::from_mode(OWNER_ONLY))
    } else {
        Ok(())
    }
}

/// What is at `path`, links not followed, provided that it is ours.
pub fn own_entry(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Ok(entry) if entry.uid() == user_id() => Ok(Some(entry)),
        Ok(_) => Err(foreign(path.display())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

fn refusal(path: &Path, reason: &str) -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, format!("{} {reason}", path.display()))
}

/// Removes the locks and sockets of killed processes. A generated name is never claimed again.
pub fn sweep() -> io::Result<()> {
    in_turn(|| {
        for entry in fs::read_dir(runtime_dir())? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "lock")
                && let Ok(Some(_abandoned)) = LockFile::take(&path)
            {
                let _ = fs::remove_file(path.with_extension("sock"));
            }
        }
        Ok(())
    })
}

/// Keeps claims and sweeps apart, or a claim could mistake a sweeper for the lock's holder.
fn in_turn<T>(action: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let directory = File::open(runtime_dir())?;
    directory.lock()?;
    let outcome = action();
    // Closing would not unlock it if another thread has forked meanwhile.
    directory.unlock().and(outcome)
}

/// A locked file that is removed with its lock.
#[derive(Debug)]
pub struct LockFile {
    pub file: File,
    path: PathBuf,
}

impl LockFile {
    /// `None` if somebody else holds the lock.
    pub fn try_lock(path: &Path) -> io::Result<Option<Self>> {
        in_turn(|| Self::take(path))
    }

    fn take(path: &Path) -> io::Result<Option<Self>> {
        let mut options = File::options();
        options.write(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
        loop {
            let file = options.open(path)?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error),
            }
            // The last holder may have removed the file between our opening and locking it.
            let inode = file.metadata()?.ino();
            if own_entry(path)?.is_some_and(|entry| entry.ino() == inode) {
                return Ok(Some(Self { file, path: path.to_owned() }));
            }
        }
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
