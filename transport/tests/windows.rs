//! Reads back what Windows was asked to enforce. This runs under Wine too.
#![cfg(windows)]

use std::{
    fs::File,
    os::windows::{
        fs::OpenOptionsExt,
        io::{AsHandle, AsRawHandle},
    },
    ptr::null_mut,
};

use chatpipe_transport::{Listener, PipeName, connect, private_dir};
use windows_sys::Win32::{
    Security::{
        Authorization::{
            ConvertSecurityDescriptorToStringSecurityDescriptorW, GetSecurityInfo, SE_KERNEL_OBJECT,
        },
        DACL_SECURITY_INFORMATION, OWNER_SECURITY_INFORMATION,
    },
    Storage::FileSystem::FILE_FLAG_BACKUP_SEMANTICS,
};

/// An object's owner, and the entries of its DACL in SDDL.
fn security_of(object: &impl AsHandle) -> (String, Vec<String>) {
    let parts = OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
    let handle = object.as_handle().as_raw_handle();
    let (mut descriptor, mut text, sid, acl) = (null_mut(), null_mut(), null_mut(), null_mut());
    // SAFETY: the handle is open, and each pointer is read only after its call has succeeded.
    let sddl = unsafe {
        let status =
            GetSecurityInfo(handle, SE_KERNEL_OBJECT, parts, sid, sid, acl, acl, &mut descriptor);
        assert_eq!(status, 0);
        let convert = ConvertSecurityDescriptorToStringSecurityDescriptorW;
        assert_ne!(convert(descriptor, 1, parts, &mut text, null_mut()), 0);
        widestring::U16CStr::from_ptr_str(text).to_string_lossy()
    };
    let (owner, dacl) = sddl.strip_prefix("O:").unwrap().split_once("D:").unwrap();
    let entries = dacl.split('(').skip(1).map(|entry| entry.trim_end_matches(')').to_owned());
    (owner.to_owned(), entries.collect())
}

#[tokio::test]
async fn pipes_and_private_directories_are_granted_to_the_user() {
    let name = PipeName::new(&format!("test-{}-dacl", std::process::id())).unwrap();
    let _listener = Listener::bind(&name).unwrap();
    let (user, entries) = security_of(&connect(&name.address()).await.unwrap());
    // SDDL writes the built-in administrator's account as LA.
    assert!(user.starts_with("S-1-5-21-") || user == "LA", "{user}");
    assert_eq!(entries, [format!("A;;FA;;;{user}")]);

    let scratch = tempfile::tempdir().unwrap();
    private_dir(scratch.path()).unwrap();
    let directory =
        File::options().read(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(&scratch);
    let (_, entries) = security_of(&directory.unwrap());
    // Wine merges the parent's entries in, so `real_windows.rs` shows that nobody else gets in.
    assert!(entries.contains(&format!("A;OICI;FA;;;{user}")), "{entries:?}");
}
