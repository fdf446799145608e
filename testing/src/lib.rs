//! A real broker and pipe with a console chat, for testing programs that send notifications.
//!
//! ```
//! use chatpipe_testing::{Activity, TestChat};
//!
//! let chat = TestChat::start().unwrap();
//! chat.set_activity(Activity::Busy);
//! // Give chat.pipe() and chat.token() to the program under test, then:
//! assert!(chat.turns().is_empty());
//! ```

mod engine;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Condvar, Mutex},
    time::Duration,
};

use chatpipe_broker::backend::console::Console;
pub use chatpipe_broker::backend::{Activity, Outcome, Turn, TurnAttachment, TurnMessage};
use chatpipe_schema::control::{
    Answer, ChannelState, Credential, FailureKind, OpenOptions, Request,
};
pub use chatpipe_schema::{Limits, control::Failure};
use tempfile::TempDir;

use crate::engine::Engine;

/// One opened console chat whose clients are all allowed. Its methods block, briefly, and work
/// inside or outside an async runtime. Dropping it stops the broker and removes its files.
pub struct TestChat {
    engine: Engine,
    console: Console,
    options: OpenOptions,
    credential: Credential,
    caller_id: String,
    folder: PathBuf,
    inbox: Arc<(Mutex<Inbox>, Condvar)>,
    _scratch: TempDir,
}

#[derive(Default)]
struct Inbox {
    turns: Vec<Turn>,
    /// How many of them `next_turn` has returned.
    taken: usize,
}

impl TestChat {
    /// A free chat with the default limits, but no wake budget.
    pub fn start() -> Result<Self, Failure> {
        Self::start_with(Limits { wake_budget: 0, ..Limits::default() })
    }

    /// A free chat with these limits.
    pub fn start_with(limits: Limits) -> Result<Self, Failure> {
        let scratch = tempfile::Builder::new().prefix("chatpipe-test-").rand_bytes(16).tempdir();
        let scratch = scratch.map_err(system_failure)?;
        let folder = dunce::canonicalize(scratch.path()).map_err(system_failure)?.join("workspace");
        std::fs::create_dir(&folder).map_err(system_failure)?;

        let inbox = Arc::<(Mutex<Inbox>, Condvar)>::default();
        let sink = inbox.clone();
        let caller_id = scratch.path().file_name().unwrap_or_default().display().to_string();
        let console = Console::new(caller_id.as_bytes(), folder.clone(), move |turn| {
            sink.0.lock().expect("no holder panics").turns.push(turn);
            sink.1.notify_all();
            std::future::ready(Ok(()))
        });
        console.update(|state| state.caller_id = Some(caller_id.clone()));

        let engine = Engine::start(scratch.path().join("state"), console.clone())?;
        let mut options = OpenOptions {
            chat: console.id().clone(),
            callers: true,
            allow_all: true,
            resume: true,
            limits,
            ..OpenOptions::default()
        };
        let credential = engine.open(options.clone())?;
        (options.name, options.token) = (Some(credential.name.clone()), credential.token.clone());
        Ok(Self {
            engine,
            console,
            options,
            credential,
            caller_id,
            folder,
            inbox,
            _scratch: scratch,
        })
    }

    /// The value for `CHATPIPE_PIPE`.
    pub fn pipe(&self) -> &str {
        &self.credential.pipe
    }

    /// The value for `CHATPIPE_TOKEN`.
    pub fn token(&self) -> &str {
        self.credential.token.as_ref().map_or("", |token| token.expose())
    }

    /// The id that VS Code would give this chat's MCP servers.
    pub fn caller_id(&self) -> &str {
        &self.caller_id
    }

    /// The chat's folder, which starts empty. Attached paths must lie inside it.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Sets what the chat is doing. The broker has seen it when this returns.
    pub fn set_activity(&self, activity: Activity) {
        self.console.set_activity(activity);
        self.state();
    }

    /// The next turn that this method has not yet returned, or `None` if none comes in time.
    pub fn next_turn(&self, timeout: Duration) -> Option<Turn> {
        let (inbox, arrived) = &*self.inbox;
        let inbox = inbox.lock().expect("no holder panics");
        let waited = arrived.wait_timeout_while(inbox, timeout, |it| it.taken == it.turns.len());
        let (mut inbox, _) = waited.expect("no holder panics");
        let turn = inbox.turns.get(inbox.taken)?.clone();
        inbox.taken += 1;
        Some(turn)
    }

    /// Every turn so far, including one for each message that has been accepted and could go.
    pub fn turns(&self) -> Vec<Turn> {
        self.state();
        self.inbox.0.lock().expect("no holder panics").turns.clone()
    }

    /// How many messages are held.
    pub fn held(&self) -> usize {
        self.state().map_or(0, |state| state.held.len())
    }

    /// Makes the next hand-over end with `outcome`.
    pub fn fail_next(&self, outcome: Outcome) {
        self.console.fail_next(outcome);
    }

    /// Discards every held message, as the user can, and returns how many there were.
    pub fn discard_held(&self) -> Result<usize, Failure> {
        let held = self.state().into_iter().flat_map(|state| state.held);
        let messages: Vec<_> = held.map(|message| message.key).collect();
        let count = messages.len();
        self.engine.call(Request::Discard { chat: self.console.id().clone(), messages })?;
        Ok(count)
    }

    /// Refuses `client` from now on, as the user can.
    pub fn deny(&self, client: &str) -> Result<(), Failure> {
        let (chat, client) = (self.console.id().clone(), client.to_owned());
        self.engine.call(Request::Decide { chat, client, answer: Answer::Never })
    }

    /// Closes the channel, as when its broker ends. Held messages stay stored.
    pub fn close(&self) {
        self.engine.close();
    }

    /// Opens the channel again with the same credential, and resumes its messages.
    pub fn reopen(&self) -> Result<(), Failure> {
        self.close();
        self.engine.open(self.options.clone()).map(drop)
    }

    /// The channel's state once the broker has caught up, unless it is closed.
    fn state(&self) -> Option<ChannelState> {
        self.engine.state().channels.pop()
    }
}

fn system_failure(error: std::io::Error) -> Failure {
    let hint = "Check that the temporary folder is writable.";
    Failure::new(FailureKind::System, format!("cannot start a test chat: {error}"), hint)
}
