//! Owner-only directories, and locks made of a file's sharing mode.

use std::{
    fs::{self, File},
    io,
    os::windows::{
        fs::OpenOptionsExt,
        io::{AsHandle, AsRawHandle},
    },
    path::{Path, PathBuf},
    ptr::null_mut,
};

use interprocess::os::windows::security_descriptor::AsSecurityDescriptor;
use windows_sys::Win32::{
    Foundation::ERROR_SHARING_VIOLATION,
    Security::{
        Authorization::{SE_FILE_OBJECT, SetSecurityInfo},
        DACL_SECURITY_INFORMATION, GetSecurityDescriptorDacl, PROTECTED_DACL_SECURITY_INFORMATION,
    },
    Storage::FileSystem::{
        FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, FILE_GENERIC_READ,
        FILE_SHARE_READ, WRITE_DAC,
    },
};

use super::security::{self, check, check_status};
use crate::foreign;

/// The known folder comes from the user's profile, whatever the environment says.
pub fn lock_dir() -> io::Result<PathBuf> {
    let local = dirs::data_local_dir().ok_or(io::Error::other("this user has no profile"))?;
    let path = local.join("chatpipe-locks");
    fs::create_dir_all(&path)?;
    Ok(path)
}

pub fn private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)?;
    open_own(path, FILE_FLAG_OPEN_REPARSE_POINT, 0)?;
    let directory = open_own(path, 0, WRITE_DAC)?;
    let descriptor = security::owner_only("OICI")?;
    let (mut present, mut dacl, mut defaulted) = (0, null_mut(), 0);
    // SAFETY: the handle is open, and `dacl` belongs to `descriptor`, which outlives both calls.
    unsafe {
        let raw = descriptor.as_sd().cast_mut();
        check(GetSecurityDescriptorDacl(raw, &mut present, &mut dacl, &mut defaulted))?;
        check_status(SetSecurityInfo(
            directory.as_raw_handle(),
            SE_FILE_OBJECT,
            DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION,
            null_mut(),
            null_mut(),
            dacl,
            null_mut(),
        ))
    }
}

fn open_own(path: &Path, flags: u32, access: u32) -> io::Result<File> {
    let directory = File::options()
        .access_mode(FILE_GENERIC_READ | access)
        .custom_flags(FILE_FLAG_BACKUP_SEMANTICS | flags)
        .open(path)?;
    let owner = security::owner_of(directory.as_handle())?;
    // What the user made while elevated is the Administrators', who can read everything anyway.
    if owner == security::this_user()? || owner == security::ADMINISTRATORS {
        Ok(directory)
    } else {
        Err(foreign(path.display()))
    }
}

/// A file that others may read but not write or delete. `LockFileEx` would hide the holder's name.
#[derive(Debug)]
pub struct LockFile {
    pub file: File,
    // Declared last: only a closed file can be removed.
    _litter: Litter,
}

impl LockFile {
    /// `None` if somebody else holds the lock.
    pub fn try_lock(path: &Path) -> io::Result<Option<Self>> {
        let mut options = File::options();
        match options.write(true).create(true).share_mode(FILE_SHARE_READ).open(path) {
            Ok(file) => Ok(Some(Self { file, _litter: Litter(path.to_owned()) })),
            Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION.cast_signed()) => {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }
}

#[derive(Debug)]
struct Litter(PathBuf);

impl Drop for Litter {
    fn drop(&mut self) {
        // This fails, as it should, if the next holder already has the file open.
        let _ = fs::remove_file(&self.0);
    }
}
