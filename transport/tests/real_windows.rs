//! What Wine does not enforce. Run it on real Windows, elevated:
//! `cargo test -p chatpipe-transport --test real_windows`.
#![cfg(windows)]

use std::{
    fs::{self, File},
    io::ErrorKind,
    os::windows::io::{AsHandle, AsRawHandle},
    process::{self, Command},
    ptr::null_mut,
};

use chatpipe_transport::{ClaimError, Listener, PipeName, connect, private_dir};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::windows::named_pipe::ServerOptions,
};
use widestring::{U16CString, u16cstr};
use windows_sys::Win32::{
    Security::{
        GetTokenInformation, ImpersonateLoggedOnUser, LOGON32_LOGON_INTERACTIVE,
        LOGON32_PROVIDER_DEFAULT, LogonUserW, RevertToSelf, SecurityIdentification, TOKEN_QUERY,
        TokenImpersonationLevel,
    },
    System::{
        Pipes::ImpersonateNamedPipeClient,
        Threading::{GetCurrentThread, OpenThreadToken},
    },
};

fn name(text: &str) -> PipeName {
    PipeName::new(&format!("test-{}-{text}", process::id())).unwrap()
}

/// A local account that lasts as long as this value.
struct Stranger {
    account: String,
    password: String,
}

impl Stranger {
    fn new(role: char) -> Self {
        let account = format!("chatpipe{role}{}", process::id());
        let password = format!("Aa1!{:08x}", fastrand::u32(..));
        let status = Command::new("net").args(["user", &account, &password, "/add"]).status();
        assert!(status.unwrap().success(), "adding a user takes an elevated prompt");
        Self { account, password }
    }

    /// Runs `action` on this thread as the stranger.
    fn acts<T>(&self, action: impl FnOnce() -> T) -> T {
        let [account, password] =
            [&self.account, &self.password].map(U16CString::from_str_truncate);
        let (kind, provider) = (LOGON32_LOGON_INTERACTIVE, LOGON32_PROVIDER_DEFAULT);
        let (here, mut token) = (u16cstr!(".").as_ptr(), null_mut());
        // SAFETY: the strings are terminated, and the token is used only after a successful logon.
        unsafe {
            let logon =
                LogonUserW(account.as_ptr(), here, password.as_ptr(), kind, provider, &mut token);
            assert_ne!(logon, 0);
            assert_ne!(ImpersonateLoggedOnUser(token), 0);
            let outcome = action();
            assert_ne!(RevertToSelf(), 0);
            outcome
        }
    }
}

impl Drop for Stranger {
    fn drop(&mut self) {
        let _ = Command::new("net").args(["user", &self.account, "/delete"]).status();
    }
}

#[tokio::test]
async fn another_user_can_open_neither_our_pipe_nor_our_files() {
    let _listener = Listener::bind(&name("ours")).unwrap();
    let public = tempfile::tempdir_in(std::env::var_os("PUBLIC").unwrap()).unwrap();
    let (open, secret) = (public.path().join("open"), public.path().join("private/secret"));
    private_dir(secret.parent().unwrap()).unwrap();
    for file in [&open, &secret] {
        fs::write(file, "text").unwrap();
    }
    let refusals = Stranger::new('a').acts(|| {
        let paths = [open, secret, name("ours").address().as_str().into()];
        paths.map(|path| File::open(path).err().map(|error| error.kind()))
    });
    let denied = Some(ErrorKind::PermissionDenied);
    assert_eq!(refusals, [None, denied, denied]);
}

#[tokio::test]
async fn another_users_pipe_is_neither_joined_nor_dialled() {
    let address = name("theirs").address();
    let _planted =
        Stranger::new('b').acts(|| ServerOptions::new().create(address.as_str())).unwrap();
    let error = connect(&address).await.unwrap_err();
    assert!(error.to_string().contains("another OS user"), "{error}");
    assert!(matches!(Listener::bind(&name("theirs")), Err(ClaimError::Taken { .. })));
}

#[tokio::test]
async fn another_programs_pipe_is_not_joined() {
    let _other = ServerOptions::new().create(name("squatted").address().as_str()).unwrap();
    assert!(matches!(Listener::bind(&name("squatted")), Err(ClaimError::Taken { .. })));
}

#[tokio::test]
async fn a_listener_cannot_act_as_its_client() {
    let listener = Listener::bind(&name("level")).unwrap();
    let mut client = connect(&name("level").address()).await.unwrap();
    let (mut server, _) = listener.accept().await.unwrap();
    client.write_u8(1).await.unwrap();
    server.read_u8().await.unwrap();
    let (mut token, mut level, mut size) = (null_mut(), -1, 4);
    // SAFETY: the pipe is open, and `level` holds the four bytes that are asked for.
    unsafe {
        assert_ne!(ImpersonateNamedPipeClient(server.as_handle().as_raw_handle()), 0);
        assert_ne!(OpenThreadToken(GetCurrentThread(), TOKEN_QUERY, 1, &mut token), 0);
        assert_ne!(RevertToSelf(), 0);
        GetTokenInformation(token, TokenImpersonationLevel, (&raw mut level).cast(), 4, &mut size);
    }
    assert_eq!(level, SecurityIdentification);
}
