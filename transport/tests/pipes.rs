//! Real pipes and locks, within one OS user.

use std::{
    env,
    io::{BufRead, BufReader, ErrorKind},
    process::{self, Command, Stdio},
    time::Duration,
};

use chatpipe_transport::{ClaimError, Listener, Lock, PipeName, Stream, connect, private_dir};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

/// A name that no other test or test run uses.
fn name(text: &str) -> PipeName {
    PipeName::new(&format!("test-{}-{text}", process::id())).unwrap()
}

async fn pair(listener: &Listener, name: &PipeName) -> (Stream, Stream) {
    let address = name.address();
    let (dialled, accepted) = tokio::join!(connect(&address), listener.accept());
    (dialled.unwrap(), accepted.unwrap().0)
}

async fn passes(from: &mut Stream, to: &mut Stream, byte: u8) {
    from.write_u8(byte).await.unwrap();
    assert_eq!(to.read_u8().await.unwrap(), byte);
}

#[tokio::test]
async fn every_name_gets_a_pipe_of_its_own() {
    let longest = "管".repeat(247 - name("").as_str().len());
    let names = ["a", "a.", "a ", "a/", "a/b", "a//b", "a/../b", "构建 🔔", "*?<>|", &longest];
    let listeners = names.map(|text| (name(text), Listener::bind(&name(text)).unwrap()));
    for (name, listener) in &listeners {
        let (mut client, mut server) = pair(listener, name).await;
        passes(&mut client, &mut server, 1).await;
        passes(&mut server, &mut client, 2).await;
    }
}

#[tokio::test]
async fn a_name_has_one_owner_in_any_case() {
    let listener = Listener::bind(&name("Сборка")).unwrap();
    let Err(ClaimError::Taken { holder }) = Listener::bind(&name("сБОРКА")) else { panic!() };
    assert!(holder.starts_with(&format!("process {} (pipes", process::id())), "{holder}");
    pair(&listener, &name("СБОРКА")).await;
}

#[tokio::test]
async fn a_name_is_free_again_while_an_old_sender_lingers() {
    let name = name("again");
    let listener = Listener::bind(&name).unwrap();
    let (_lingering, server) = pair(&listener, &name).await;
    drop((listener, server));
    let listener = Listener::bind(&name).unwrap();
    let (mut client, mut server) = pair(&listener, &name).await;
    passes(&mut client, &mut server, 1).await;
}

#[tokio::test]
async fn a_dropped_listener_leaves_no_pipe() {
    drop(Listener::bind(&name("gone")).unwrap());
    assert_eq!(connect(&name("gone").address()).await.unwrap_err().kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn what_was_written_before_a_drop_arrives() {
    let listener = Listener::bind(&name("last words")).unwrap();
    for size in [10, 1 << 20] {
        let (mut client, mut server) = pair(&listener, &name("last words")).await;
        tokio::spawn(async move { server.write_all(&vec![7; size]).await.unwrap() });
        tokio::task::yield_now().await;
        let mut received = Vec::new();
        client.read_to_end(&mut received).await.unwrap();
        assert_eq!(received.len(), size);
    }
}

#[tokio::test]
async fn a_crowd_gets_through_cancelled_accepts() {
    let listener = Listener::bind(&name("crowd")).unwrap();
    for index in 0..50 {
        tokio::spawn(async move {
            let mut stream = connect(&name("crowd").address()).await.unwrap();
            stream.write_u8(index).await.unwrap();
        });
    }
    let mut seen = Vec::new();
    while seen.len() < 50 {
        if let Ok(accepted) = tokio::time::timeout(Duration::ZERO, listener.accept()).await {
            let (mut stream, peer) = accepted.unwrap();
            let description = peer.describe();
            assert!(description.contains("pipes-"), "{description}");
            assert!(description.ends_with(&format!("(process {})", process::id())));
            seen.push(stream.read_u8().await.unwrap());
        }
    }
    seen.sort_unstable();
    assert_eq!(seen, Vec::from_iter(0..50));
}

/// Starts a process that listens on `name` until its input ends.
fn start_owner(name: &PipeName) -> process::Child {
    let mut owner = Command::new(env::current_exe().unwrap())
        .args(["--exact", "a_killed_owner_is_replaced", "--nocapture"])
        .env("PIPE_TO_HOLD", name.as_str())
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(owner.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap() == "listening"));
    owner
}

#[tokio::test]
async fn a_killed_owner_is_replaced() {
    if let Ok(name) = env::var("PIPE_TO_HOLD") {
        let _listener = Listener::bind(&PipeName::new(&name).unwrap()).unwrap();
        eprintln!("listening");
        std::io::stdin().lines().next();
        return;
    }
    let name = name("killed");
    let mut owner = start_owner(&name);
    let Err(ClaimError::Taken { holder }) = Listener::bind(&name) else { panic!() };
    assert!(holder.starts_with(&format!("process {} ", owner.id())), "{holder}");

    owner.kill().unwrap();
    owner.wait().unwrap();
    pair(&Listener::bind(&name).unwrap(), &name).await;
}

#[test]
fn a_contested_lock_has_one_holder_at_a_time() {
    let holders = std::sync::Mutex::new(());
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let mut wins = 0;
                while wins < 50 {
                    match Lock::acquire(name("contested").as_str()) {
                        Ok(_lock) => {
                            let _alone = holders.try_lock().expect("two holders");
                            std::thread::yield_now();
                            wins += 1;
                        }
                        Err(ClaimError::Taken { .. }) => std::thread::yield_now(),
                        Err(error) => panic!("{error}"),
                    }
                }
            });
        }
    });
}

#[test]
fn a_private_directory_is_made_once_and_never_from_a_file() {
    let scratch = tempfile::tempdir().unwrap();
    let (directory, file) = (scratch.path().join("a/b"), scratch.path().join("a/b/file"));
    private_dir(&directory).unwrap();
    std::fs::write(&file, "kept").unwrap();
    private_dir(&directory).unwrap();
    assert!(private_dir(&file).is_err());
    assert_eq!(std::fs::read_to_string(file).unwrap(), "kept");
}

#[cfg(unix)]
mod unix {
    use std::{fs, os::unix::fs::PermissionsExt};

    use super::*;

    #[test]
    fn our_directory_is_tightened_but_a_shared_one_is_left_alone() {
        for (before, allowed, after) in [(0o777, true, 0o700), (0o1777, false, 0o1777)] {
            let scratch = tempfile::tempdir().unwrap();
            fs::set_permissions(&scratch, fs::Permissions::from_mode(before)).unwrap();
            assert_eq!(private_dir(scratch.path()).is_ok(), allowed);
            assert_eq!(fs::metadata(&scratch).unwrap().permissions().mode() & 0o7777, after);
        }
    }

    #[test]
    fn the_next_owner_clears_away_what_the_dead_left_and_nothing_else() {
        let files = |text| {
            let socket = std::path::PathBuf::from(name(text).address().as_str());
            [socket.with_extension("lock").exists(), socket.exists()]
        };
        let [mut alive, mut dead] = ["alive", "dead"].map(|text| start_owner(&name(text)));
        dead.kill().unwrap();
        dead.wait().unwrap();
        start_owner(&name("next")).wait().unwrap();
        assert_eq!(["alive", "dead", "next"].map(files), [[true; 2], [false; 2], [false; 2]]);
        alive.wait().unwrap();
    }

    #[tokio::test]
    async fn our_own_socket_can_be_dialled_anywhere() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("forwarded.sock");
        let _forwarder = std::os::unix::net::UnixListener::bind(&path).unwrap();
        let address = chatpipe_transport::Address::parse(path.to_str().unwrap()).unwrap();
        connect(&address).await.unwrap();
    }
}
