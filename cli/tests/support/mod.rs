//! Runs the `chatpipe` binary in a scratch home, and waits for what it prints.

// Each test binary uses its own part of this.
#![allow(dead_code)]

use std::{
    io::{Read, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdin, Command, ExitStatus, Stdio},
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use chatpipe_testing::{TestChat, TurnMessage};
use serde_json::Value;

pub const CHATPIPE: &str = env!("CARGO_BIN_EXE_chatpipe");

/// Long enough for a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// A scratch home and state folder.
pub struct Home(tempfile::TempDir);

impl Home {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn state_dir(&self) -> PathBuf {
        self.path().join("state")
    }

    /// `program`, in this home, with no credential and no way to find a real VS Code.
    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            let prefixes = ["CHATPIPE_", "COPILOT_", "VSCODE_", "XDG_"];
            if prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        for name in ["HOME", "USERPROFILE", "VSCODE_APPDATA"] {
            command.env(name, self.path());
        }
        command.env("CHATPIPE_STATE_DIR", self.state_dir()).current_dir(self.path()).args(args);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `chatpipe` with no credential.
    pub fn chatpipe(&self, args: &[&str]) -> Command {
        self.command(CHATPIPE, args)
    }

    /// `chatpipe` with the credential of `chat`.
    pub fn sender(&self, chat: &TestChat, args: &[&str]) -> Command {
        let mut command = self.chatpipe(args);
        command.env("CHATPIPE_PIPE", chat.pipe()).env("CHATPIPE_TOKEN", chat.token());
        command
    }

    /// Runs `chatpipe open --console --json` until it is open, and returns it with the variables
    /// that senders need.
    pub fn open_console(
        &self,
        flags: &[&str],
        env: &[(&str, &str)],
    ) -> (Running, [(&'static str, String); 2]) {
        let mut open = self.chatpipe(&["open", "--console", "--json"]);
        let open = open.args(flags).envs(env.iter().copied()).start();
        let output = open.stdout.expect("\n");
        let opened: Value = serde_json::from_str(output.lines().next().unwrap()).unwrap();
        let field = |name| opened[name].as_str().unwrap_or_default().to_owned();
        (open, [("CHATPIPE_PIPE", field("pipe")), ("CHATPIPE_TOKEN", field("token"))])
    }

    /// The files in which senders have saved logs.
    pub fn saved_logs(&self) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(self.state_dir().join("logs")).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }
}

/// Ways to start a [`Command`].
pub trait Start {
    fn start(&mut self) -> Running;

    /// Runs it to its end with `input` on standard input.
    fn feed(&mut self, input: impl AsRef<[u8]>) -> Ended {
        let mut running = self.start();
        running.write(input);
        running.finish()
    }
}

impl Start for Command {
    fn start(&mut self) -> Running {
        let mut child = self.spawn().unwrap();
        let (stdout, stderr) = (Stream::of(child.stdout.take()), Stream::of(child.stderr.take()));
        Running { stdin: child.stdin.take(), child, stdout, stderr }
    }
}

/// A process that is killed when this is dropped.
pub struct Running {
    pub child: Child,
    pub stdin: Option<ChildStdin>,
    pub stdout: Stream,
    pub stderr: Stream,
}

impl Running {
    /// Writes to standard input, unless the process has closed it.
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        let _ = self.stdin.as_mut().unwrap().write_all(bytes.as_ref());
    }

    /// Waits for the process to end, with standard input left open.
    pub fn wait(&mut self) -> ExitStatus {
        until("the process to end", || self.child.try_wait().unwrap())
    }

    /// Closes standard input, and waits for the process and its output to end.
    pub fn finish(mut self) -> Ended {
        self.stdin = None;
        let status = self.wait();
        let streams = [&self.stdout, &self.stderr];
        until("the output to end", || streams.iter().all(|s| s.reader.is_finished()).then_some(()));
        let (stdout, stderr) = (self.stdout.text(), self.stderr.text());
        Ended { status, code: status.code(), stdout, stderr, bytes: self.stdout.bytes() }
    }

    #[cfg(unix)]
    pub fn signal(&self, signal: i32) {
        // SAFETY: the id is that of our own child.
        assert_eq!(unsafe { libc::kill(self.child.id() as i32, signal) }, 0);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// What has come from an output so far.
pub struct Stream {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Stream {
    pub fn of(source: Option<impl Read + Send + 'static>) -> Self {
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let sink = bytes.clone();
        let reader = thread::spawn(move || {
            let (Some(mut source), mut buffer) = (source, vec![0; 1 << 16]) else { return };
            while let Ok(length @ 1..) = source.read(&mut buffer) {
                sink.lock().unwrap().extend(&buffer[..length]);
            }
        });
        Self { bytes, reader }
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.bytes.lock().unwrap().clone()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes()).into_owned()
    }

    /// Waits until the output contains `text`, and returns all of it.
    #[track_caller]
    pub fn expect(&self, text: &str) -> String {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let (ended, all) = (self.reader.is_finished(), self.text());
            if all.contains(text) {
                return all;
            }
            assert!(!ended && Instant::now() < deadline, "expected {text:?} in {all:?}");
            thread::sleep(Duration::from_millis(5));
        }
    }
}

/// How a process ended.
#[derive(Debug)]
pub struct Ended {
    pub status: ExitStatus,
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// Standard output as it came.
    pub bytes: Vec<u8>,
}

impl Ended {
    /// Asserts the exit code, and that standard error contains `words`.
    #[track_caller]
    pub fn expect(self, code: i32, words: &str) -> Self {
        let (actual, stderr) = (self.status, &self.stderr);
        assert!(self.code == Some(code) && stderr.contains(words), "{actual}: {stderr}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON: {self:?}"))
    }
}

/// Polls until `probe` finds something.
#[track_caller]
pub fn until<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "timed out waiting for {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

/// The only message of the chat's next turn.
#[track_caller]
pub fn next_message(chat: &TestChat) -> TurnMessage {
    let mut turn = chat.next_turn(PATIENCE).expect("a turn");
    assert_eq!(turn.messages.len(), 1, "{}", turn.text);
    turn.messages.remove(0)
}

/// The text of every message that the chat has been given.
pub fn texts(chat: &TestChat) -> Vec<String> {
    chat.turns().into_iter().flat_map(|turn| turn.messages).map(|message| message.text).collect()
}
