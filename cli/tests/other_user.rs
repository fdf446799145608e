//! Two real Unix users, on unused ids. It needs root: `cargo xtask other-user`.
#![cfg(target_os = "linux")]

#[path = "hostile/rig.rs"]
mod rig;
mod support;

use std::{
    fs::{self, Permissions},
    io::{ErrorKind, Read},
    os::unix::{
        fs::{PermissionsExt, chown, lchown, symlink},
        net::{UnixListener, UnixStream},
    },
    path::{Path, PathBuf},
    process,
    sync::atomic::{AtomicU32, Ordering},
    thread,
};

use chatpipe_transport::PipeName;
use rig::{Broker, Wire, in_time, request};
use serde_json::json;
use support::{CHATPIPE, Home};
use tokio::{io::BufReader, process::Command};

/// A user with a home and a copy of the binary, but no account.
struct User {
    id: u32,
    home: Home,
}

impl User {
    fn new() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        // Below 65536, which is all that some containers have.
        let id = 40_000 + process::id() % 500 * 40 + COUNT.fetch_add(1, Ordering::Relaxed);
        assert!(fs::symlink_metadata(runtime_dir(id)).is_err(), "user id {id} is in use");
        let home = Home::new();
        // Another process copies it, or a child of ours might hold it open and make it unrunnable.
        let copied = process::Command::new("cp").arg(CHATPIPE).arg(home.path()).status();
        assert!(copied.unwrap().success());
        give(&home.path().join("chatpipe"), id, 0o755);
        give(home.path(), id, 0o755);
        Self { id, home }
    }

    fn command(&self, args: &[&str]) -> Command {
        let binary = self.home.path().join("chatpipe");
        let mut command = rig::command(binary.to_str().unwrap(), &self.home, args);
        command.uid(self.id).gid(self.id);
        command
    }

    /// Runs a command that must fail, and returns its complaint.
    async fn fails(&self, args: &[&str], variables: [(&str, &str); 2]) -> String {
        let output = in_time(self.command(args).envs(variables).output()).await.unwrap();
        assert!(!output.status.success(), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    /// Runs `action` as this user, on a thread that ends with it.
    fn acts<T: Send>(&self, action: impl FnOnce() -> T + Send) -> T {
        let become_and_act = || {
            // SAFETY: no pointers. Unlike libc's wrapper, the bare call changes only this thread.
            assert_eq!(unsafe { libc::syscall(libc::SYS_setresuid, self.id, self.id, self.id) }, 0);
            action()
        };
        thread::scope(|scope| scope.spawn(become_and_act).join().unwrap())
    }

    /// A socket of this user's that anyone may dial.
    fn listens(&self, path: &Path) -> UnixListener {
        let listener = self.acts(|| UnixListener::bind(path)).unwrap();
        give(path, self.id, 0o777);
        listener.set_nonblocking(true).unwrap();
        listener
    }
}

impl Drop for User {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(runtime_dir(self.id));
    }
}

fn runtime_dir(user_id: u32) -> PathBuf {
    format!("/tmp/chatpipe-{user_id}").into()
}

fn give(path: &Path, owner: u32, mode: u32) {
    chown(path, Some(owner), Some(owner)).expect("this test needs root");
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn make_dir(path: &Path, owner: &User) {
    fs::create_dir(path).unwrap();
    give(path, owner.id, 0o777);
}

fn assert_heard_nothing(listener: &UnixListener) {
    for mut stream in listener.incoming().map_while(Result::ok) {
        assert_eq!(stream.read(&mut [0]).unwrap(), 0);
    }
}

#[tokio::test]
async fn another_user_cannot_send_even_with_the_token() {
    let (owner, stranger) = (User::new(), User::new());
    let open = owner.command(&["open", "--console", "--json", "--allow", "ci"]);
    let mut broker = Broker::start(open, &owner.home);
    let chat = broker.credential().await;

    let complaint = stranger.fails(&["send", "--client", "ci", "theirs"], chat.variables()).await;
    assert!(complaint.contains("OS user"), "{complaint}");
    let dial = || stranger.acts(|| UnixStream::connect(&chat.pipe));
    assert_eq!(dial().unwrap_err().kind(), ErrorKind::PermissionDenied);
    let listing = stranger.acts(|| fs::read_dir(owner.home.state_dir()));
    assert_eq!(listing.unwrap_err().kind(), ErrorKind::PermissionDenied);

    // With the permissions out of the way, the broker's own check still stands.
    give(&runtime_dir(owner.id), owner.id, 0o777);
    give(chat.pipe.as_ref(), owner.id, 0o777);
    let stream = dial().unwrap();
    stream.set_nonblocking(true).unwrap();
    let mut wire = Wire(BufReader::new(stream.try_into().unwrap()));
    assert_eq!(wire.ask(chat.greeting("ci")).await, "closed");

    let mut send = owner.command(&["send", "--client", "ci", "ours"]);
    assert!(in_time(send.envs(chat.variables()).status()).await.unwrap().success());
    assert_eq!(broker.next(|line| line["event"] == "turn").await["messages"][0]["text"], "ours");
    broker.quit().await;
}

#[tokio::test]
async fn nothing_planted_is_used_or_told_the_token() {
    let address = PipeName::new("build").unwrap().address();
    let file_name = Path::new(address.as_str()).file_name().unwrap();
    for plant in ["directory", "link", "link to our own", "socket", "link for a socket"] {
        let (owner, stranger) = (User::new(), User::new());
        let directory = runtime_dir(owner.id);
        let socket = directory.join(file_name);
        let link = |target: &Path, path: &Path| {
            symlink(target, path).unwrap();
            lchown(path, Some(stranger.id), None).unwrap();
        };
        let listener = match plant {
            "directory" | "socket" => {
                make_dir(&directory, if plant == "socket" { &owner } else { &stranger });
                stranger.listens(&socket)
            }
            "link" | "link to our own" => {
                let host = if plant == "link" { &stranger } else { &owner };
                link(host.home.path(), &directory);
                host.listens(&host.home.path().join(file_name))
            }
            _ => {
                make_dir(&directory, &owner);
                let other_service = owner.home.path().join("service.sock");
                link(&other_service, &socket);
                owner.listens(&other_service)
            }
        };
        let variables = [("CHATPIPE_PIPE", "build"), ("CHATPIPE_TOKEN", "secret")];
        for args in [&["send", "hello"][..], &["open", "--console", "--name", "build"]] {
            let complaint = owner.fails(args, variables).await;
            assert!(complaint.contains("belongs to another OS user"), "{plant}: {complaint}");
        }
        assert_heard_nothing(&listener);
    }
}

#[tokio::test]
async fn another_users_socket_or_state_folder_is_refused_anywhere() {
    let (owner, stranger) = (User::new(), User::new());
    let socket = stranger.home.path().join("forwarded.sock");
    let listener = stranger.listens(&socket);
    // The file's owner proves nothing: what counts is who listens.
    give(&socket, owner.id, 0o777);
    let state = owner.home.state_dir().join("chats");
    make_dir(&owner.home.state_dir(), &owner);
    make_dir(&state, &stranger);

    let variables = [("CHATPIPE_PIPE", socket.to_str().unwrap()), ("CHATPIPE_TOKEN", "secret")];
    for args in [["send", "hello"], ["open", "--console"]] {
        let complaint = owner.fails(&args, variables).await;
        assert!(complaint.contains("belongs to another OS user"), "{complaint}");
    }
    assert_heard_nothing(&listener);
    assert_eq!(fs::read_dir(state).unwrap().count(), 0);

    make_dir(&stranger.home.state_dir(), &stranger);
    let theirs = stranger.home.state_dir().display().to_string();
    let complaint = owner.fails(&["open", "--console", "--state-dir", &theirs], variables).await;
    assert!(complaint.contains("belongs to another OS user"), "{complaint}");
}

#[tokio::test]
async fn chats_in_another_users_state_folder_are_not_offered() {
    let (owner, stranger) = (User::new(), User::new());
    let mut earlier = Broker::start(owner.command(&["open", "--console", "--json"]), &owner.home);
    earlier.credential().await;
    earlier.quit().await;

    let mut broker = Broker::start(owner.command(&["broker", "--console"]), &owner.home);
    for (folder_owner, offered) in [(&owner, 1), (&stranger, 0)] {
        give(&owner.home.state_dir().join("chats"), folder_owner.id, 0o777);
        broker.type_line(request("storedChats", json!({})).trim_end()).await;
        let answer = broker.next(|line| line["id"] == 1).await;
        assert_eq!(answer["result"].as_array().unwrap().len(), offered, "{answer}");
    }
}
