//! The Win32 calls that tell whose a process or an object is. SIDs travel as `S-1-…` strings.

use std::{
    ffi::OsString,
    io,
    os::windows::{
        ffi::OsStringExt,
        io::{AsRawHandle, BorrowedHandle, FromRawHandle, OwnedHandle},
    },
    path::PathBuf,
    ptr::null_mut,
};

use interprocess::os::windows::security_descriptor::SecurityDescriptor;
use widestring::{U16CStr, U16CString};
use windows_sys::Win32::{
    Foundation::{HANDLE, LocalFree},
    Security::{
        Authorization::{ConvertSidToStringSidW, GetSecurityInfo, SE_KERNEL_OBJECT},
        GetTokenInformation, OWNER_SECURITY_INFORMATION, PSID, TOKEN_QUERY, TokenUser,
    },
    System::Threading::{
        GetCurrentProcess, OpenProcess, OpenProcessToken, PROCESS_QUERY_LIMITED_INFORMATION,
        QueryFullProcessImageNameW,
    },
};

pub const ADMINISTRATORS: &str = "S-1-5-32-544";

/// A descriptor that makes this user the owner and admits nobody else. `inheritance` holds the
/// entry's SDDL flags.
pub fn owner_only(inheritance: &str) -> io::Result<SecurityDescriptor> {
    let user = this_user()?;
    let sddl = format!("O:{user}D:P(A;{inheritance};FA;;;{user})");
    SecurityDescriptor::deserialize(&U16CString::from_str_truncate(sddl))
}

pub fn this_user() -> io::Result<String> {
    token_user(this_process())
}

pub fn user_of(process_id: u32) -> io::Result<String> {
    token_user(open_process(process_id)?.as_raw_handle())
}

pub fn owner_of(object: BorrowedHandle<'_>) -> io::Result<String> {
    let (mut owner, mut descriptor) = (null_mut(), null_mut());
    // SAFETY: the handle is open. `owner` points into `descriptor`, which is freed after its use.
    unsafe {
        check_status(GetSecurityInfo(
            object.as_raw_handle(),
            SE_KERNEL_OBJECT,
            OWNER_SECURITY_INFORMATION,
            &mut owner,
            null_mut(),
            null_mut(),
            null_mut(),
            &mut descriptor,
        ))?;
        let owner = sid_string(owner);
        LocalFree(descriptor);
        owner
    }
}

pub fn executable_of(process_id: u32) -> Option<PathBuf> {
    let process = open_process(process_id).ok()?;
    let mut path = vec![0; 1 << 15];
    let mut length = path.len() as u32;
    // SAFETY: the handle is open, and the buffer holds `length` units.
    check(unsafe {
        QueryFullProcessImageNameW(process.as_raw_handle(), 0, path.as_mut_ptr(), &mut length)
    })
    .ok()?;
    Some(OsString::from_wide(&path[..length as usize]).into())
}

fn this_process() -> HANDLE {
    // SAFETY: it returns a constant that needs no closing.
    unsafe { GetCurrentProcess() }
}

fn open_process(process_id: u32) -> io::Result<OwnedHandle> {
    // SAFETY: no pointer goes in, and a handle that is not null is ours to close.
    unsafe {
        let process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, process_id);
        check((!process.is_null()).into())?;
        Ok(OwnedHandle::from_raw_handle(process))
    }
}

fn token_user(process: HANDLE) -> io::Result<String> {
    let mut token = null_mut();
    // Aligned for the structure, with room for the longest SID behind it.
    let mut answer: [PSID; 32] = [null_mut(); 32];
    let mut size = size_of_val(&answer) as u32;
    // SAFETY: the token is ours to close, and the buffer holds `size` bytes. `TOKEN_USER` starts
    // with a pointer to a SID within the buffer.
    unsafe {
        check(OpenProcessToken(process, TOKEN_QUERY, &mut token))?;
        let _token = OwnedHandle::from_raw_handle(token);
        check(GetTokenInformation(token, TokenUser, answer.as_mut_ptr().cast(), size, &mut size))?;
        sid_string(answer[0])
    }
}

/// # Safety
///
/// `sid` is null or points to a SID.
unsafe fn sid_string(sid: PSID) -> io::Result<String> {
    let mut text = null_mut();
    // SAFETY: on success `text` is a terminated string, which is freed after it is copied.
    unsafe {
        check(ConvertSidToStringSidW(sid, &mut text))?;
        let copy = U16CStr::from_ptr_str(text).to_string_lossy();
        LocalFree(text.cast());
        Ok(copy)
    }
}

/// For calls that return a `BOOL`.
pub fn check(success: i32) -> io::Result<()> {
    if success == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// For calls that return their error code.
pub fn check_status(code: u32) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code.cast_signed())) }
}
