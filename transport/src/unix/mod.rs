//! Pipes as Unix sockets in an owner-only directory.

mod files;

use std::{
    io,
    os::unix::net::SocketAddr,
    path::{Path, PathBuf},
    sync::Once,
};

use interprocess::{
    local_socket::{GenericFilePath, ListenerOptions, ToFsName, traits::tokio::Listener as _},
    os::unix::uds_local_socket,
};

pub use files::{LockFile, check_parent, lock_dir, private_dir};

use crate::{Address, ClaimError, NameError, PipeName, foreign, name::digest};

/// One connection. What was written before it is dropped still reaches the peer.
pub type Stream = tokio::net::UnixStream;

pub const ADDRESS_RULE: &str = "the absolute path of a socket, in at most about 100 bytes";

pub fn address_of(name: &PipeName) -> String {
    format!("{}/{}.sock", files::runtime_dir().display(), digest(&name.folded()))
}

/// `None` if `text` is not meant as an address.
pub fn full_address(text: &str) -> Option<Result<String, NameError>> {
    text.starts_with('/').then(|| match SocketAddr::from_pathname(text) {
        Ok(_) => Ok(text.to_owned()),
        Err(_) => Err(NameError::Address),
    })
}

#[derive(Debug)]
pub struct Listener(uds_local_socket::tokio::Listener);

impl Listener {
    /// The caller holds the name's lock, so a socket of ours at `address` is stale.
    pub fn bind(address: &Address) -> Result<Self, ClaimError> {
        static SWEEP: Once = Once::new();
        // Litter does no harm, so a failure to remove it is none of ours.
        SWEEP.call_once(|| _ = files::sweep());
        let path = Path::new(address.as_str());
        if files::own_entry(path)?.is_some() {
            std::fs::remove_file(path)?;
        }
        let name = path.to_fs_name::<GenericFilePath>()?;
        Ok(Self(ListenerOptions::new().name(name).reclaim_name(true).create_tokio_as()?))
    }

    /// The next connection and its process id, or `None` if it was another user's.
    pub async fn accept(&self) -> io::Result<Option<(Stream, Option<u32>)>> {
        let stream = Stream::from(self.0.accept().await?);
        let peer = stream.peer_cred().ok().filter(|peer| peer.uid() == user_id());
        // A process in another pid namespace is reported as 0.
        Ok(peer.map(|peer| (stream, peer.pid().filter(|&id| id > 0).map(i32::cast_unsigned))))
    }
}

pub async fn connect(address: &Address) -> io::Result<Stream> {
    let path = Path::new(address.as_str());
    if path.starts_with(files::runtime_dir()) {
        // A planted link could lead to another socket of ours, which would pass the check below.
        files::check_runtime_dir()?;
        files::own_entry(path)?;
    }
    let stream = Stream::connect(path).await?;
    if stream.peer_cred()?.uid() != user_id() {
        return Err(foreign(address));
    }
    Ok(stream)
}

/// Whether the listener's backlog is full.
pub fn is_busy(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::WouldBlock
}

#[cfg(not(target_os = "macos"))]
pub fn executable_of(process_id: u32) -> Option<PathBuf> {
    std::fs::read_link(format!("/proc/{process_id}/exe")).ok()
}

#[cfg(target_os = "macos")]
pub fn executable_of(process_id: u32) -> Option<PathBuf> {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

    let mut path = [0_u8; libc::PROC_PIDPATHINFO_MAXSIZE as usize];
    // SAFETY: the buffer is writable for the length that is passed.
    let length = unsafe {
        libc::proc_pidpath(process_id.cast_signed(), path.as_mut_ptr().cast(), path.len() as u32)
    };
    (length > 0).then(|| OsStr::from_bytes(&path[..length as usize]).into())
}

pub fn is_own_process(process_id: u32) -> bool {
    // SAFETY: signal 0 only checks, and the id is that of one process, not of a group.
    i32::try_from(process_id).is_ok_and(|id| id > 0 && unsafe { libc::kill(id, 0) } == 0)
}

fn user_id() -> u32 {
    // SAFETY: `geteuid` takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}
