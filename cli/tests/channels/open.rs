//! `chatpipe open`.

use std::process::Command;

use chatpipe::Status;

use super::*;
use crate::support::{CHATPIPE, Home, Start};

/// A running `open --console --json`.
struct Console {
    process: Running,
    credential: Value,
}

impl Console {
    fn open(home: &Home, flags: &[&str]) -> Self {
        Self::start(home.chatpipe(&["open", "--console", "--json"]).args(flags))
    }

    fn start(command: &mut Command) -> Self {
        let process = command.start();
        let credential = line(&process, 0, |_| true);
        assert_eq!(credential["event"], "opened");
        Self { process, credential }
    }

    /// Types `lines`, and waits until they have been obeyed.
    fn type_in(&mut self, lines: &str) -> String {
        let reports = |text: &str| text.matches("\"Console\" on ").count();
        let before = self.process.stderr.text();
        self.process.write(format!("{lines}\nstatus\n"));
        let stderr = || Some(self.process.stderr.text());
        let after = until("the status", || stderr().filter(|it| reports(it) > reports(&before)));
        after[before.len()..].to_owned()
    }

    fn turn(&self, index: usize) -> Value {
        line(&self.process, index, |line| line["event"] == "turn")
    }
}

#[test]
fn a_command_gets_the_credential_and_its_messages_arrive_before_the_end() {
    let home = Home::new();
    let mut command =
        home.chatpipe(&["open", "--console", "--", CHATPIPE, "send", "--label", "ci"]);
    let stdout = command.feed("build failed\n").expect(0, "").stdout;
    assert!(stdout.contains("[ci notification: build failed]\n"), "{stdout}");
    assert!(stdout.contains("not from the user") && !stdout.contains("CHATPIPE_TOKEN"));

    home.chatpipe(&["open", "--console", "--", CHATPIPE, "--bad"]).feed("").expect(2, "--bad");
    home.chatpipe(&["open", "--console", "--", "no-such-command"])
        .feed("")
        .expect(127, "cannot run");
}

#[test]
fn typed_lines_set_the_consoles_state_and_say_why_messages_wait() {
    let home = Home::new();
    let mut console = Console::open(&home, &["--allow", "ci"]);
    let ci = client(&console.credential, "ci");
    assert!(!ci.inject("free").unwrap().queued);
    assert_eq!(console.turn(0)["label"], "ci: free");

    console.type_in("busy");
    assert!(["one", "two", "three"].iter().all(|text| ci.inject(*text).unwrap().queued));
    assert!(console.type_in("stop").contains("you stopped the chat"));
    assert!(console.type_in("view 2").contains("two"));
    console.type_in("discard 2\ndeliver");
    assert_eq!(column(&console.turn(1)["messages"], "text"), ["one", "three"]);

    assert!(console.type_in("pause").contains("paused"));
    ci.inject("later").unwrap();
    console.process.stderr.expect("1 held: the channel is paused");
    console.type_in("resume");
    assert_eq!(console.turn(2)["label"], "ci: later");

    let log = home.chatpipe(&["log"]).feed("").expect(0, "").stdout;
    assert!(
        log.lines().any(|line| line.contains(" discarded ") && line.contains("\"two\"")),
        "{log}"
    );
}

#[test]
fn with_no_terminal_a_question_stays_unanswered() {
    let home = Home::new();
    let mut console = Console::open(&home, &[]);
    let receipt = client(&console.credential, "new \x1b[2Jclient").inject("hello").unwrap();
    assert_eq!(receipt.status, Status::AwaitingApproval);
    console.process.stderr.expect("open with --allow \"new client\"");
    assert!(console.type_in("y\nalways").contains("only a terminal can answer"));
    console.process.write("quit\n");
    let ended = console.process.finish().expect(0, "1 undelivered, and kept");
    assert!(!ended.stdout.contains("hello") && !ended.stderr.contains('\x1b'));
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_is_asked_with_the_clients_name_process_and_message() {
    use std::{fs::File, io::Write, os::fd::FromRawFd, ptr};

    let (mut keyboard, mut terminal) = (0, 0);
    // SAFETY: the call fills in two new descriptors, which nothing else owns.
    let (mut keyboard, terminal) = unsafe {
        assert_eq!(
            libc::openpty(&mut keyboard, &mut terminal, ptr::null_mut(), ptr::null(), ptr::null()),
            0
        );
        (File::from_raw_fd(keyboard), File::from_raw_fd(terminal))
    };
    let home = Home::new();
    let console = Console::start(home.chatpipe(&["open", "--console", "--json"]).stdin(terminal));
    let (friend, pest) =
        (client(&console.credential, "friend"), client(&console.credential, "pest"));
    friend.inject("let me in").unwrap();
    let asked =
        console.process.stderr.expect("Answer: y (allow for now), always, n (not now), never");
    for fact in ["\"friend\"", "Message: let me in", &format!("(process {})", std::process::id())] {
        assert!(asked.contains(fact), "{fact} in {asked}");
    }
    let waiting = await_delivery(&pest, "me too");
    keyboard.write_all(b"y\n").unwrap();
    assert_eq!(console.turn(0)["label"], "friend: let me in");

    console.process.stderr.expect("Message: me too");
    keyboard.write_all(b"never\n").unwrap();
    assert_eq!(refusal(waiting.join().unwrap()), ErrorKind::Denied);
}

#[test]
fn a_killed_broker_leaves_its_messages_for_resume() {
    let home = Home::new();
    let mut console = Console::open(&home, &["--allow", "ci"]);
    console.type_in("busy");
    client(&console.credential, "ci").inject("survives").unwrap();
    drop(console);

    let console = Console::open(&home, &[]);
    console.process.stderr.expect("1 for review: left by an earlier run");
    drop(console);

    let console = Console::open(&home, &["--resume"]);
    assert_eq!(console.turn(0)["label"], "ci: survives");
}

#[test]
fn a_chat_and_a_name_have_one_owner() {
    let home = Home::new();
    let name = unique(&home, "构建 🚀");
    let first = Console::open(&home, &["--name", &name, "--no-token", "--allow", "ci"]);
    let holder = format!("process {}", first.process.child.id());
    let second = |home: &Home| {
        home.chatpipe(&["open", "--console", "--name", &name.to_uppercase()])
            .feed("")
            .expect(1, &holder)
    };
    second(&home).expect(1, "the chat is already open");
    second(&Home::new()).expect(1, "Choose another name");

    let by_name = serde_json::json!({ "pipe": name, "token": "" });
    client(&by_name, "ci").inject("still the first's").unwrap();
    assert_eq!(first.turn(0)["label"], "ci: still the first's");
}

#[test]
fn a_pinned_credential_works_again_until_it_is_revoked() {
    let home = Home::new();
    let pinned = Console::open(&home, &["--pin"]).credential;
    let mut console = Console::open(&home, &["--pin", "--allow", "cron"]);
    assert_eq!(
        (&console.credential["pipe"], &console.credential["token"]),
        (&pinned["pipe"], &Value::Null)
    );
    client(&pinned, "cron").inject("again").unwrap();
    assert_eq!(console.turn(0)["label"], "cron: again");
    console.process.write("revoke\n");
    console.process.finish().expect(0, "");

    let console = Console::open(&home, &["--pin"]);
    assert_ne!(console.credential["pipe"], pinned["pipe"]);
    assert_eq!(refusal(client(&pinned, "cron").inject("dead")), ErrorKind::Unreachable);
}

#[test]
fn a_wrong_flag_says_what_to_do() {
    let home = Home::new();
    for (flags, advice) in [
        (&["--set", "wake=1"][..], "wakeBudget"),
        (&["--set", "maxHeld=many"], "as in maxHeld=2000"),
        (&["--set", "maxHeld=0"], "Give 1 or more"),
        (&["--name", r"a\b"], "Choose another name"),
        (&["--token-env", "UNSET"], "--no-token"),
        (&["--token-env", "WEAK", "--pin"], "Let chatpipe generate the token"),
    ] {
        home.chatpipe(&["open", "--console"])
            .args(flags)
            .env("WEAK", "word")
            .feed("")
            .expect(1, advice);
    }
}

#[test]
fn a_corrupt_store_stops_the_chat_from_opening_and_is_kept() {
    let home = Home::new();
    home.chatpipe(&["open", "--console"]).feed("quit\n").expect(0, "");
    let store = std::fs::read_dir(home.state_dir().join("chats")).unwrap().next().unwrap().unwrap();
    std::fs::write(store.path(), "not a database".repeat(100)).unwrap();
    home.chatpipe(&["open", "--console"]).feed("quit\n").expect(1, "Move the file away");
    assert_eq!(std::fs::read_to_string(store.path()).unwrap(), "not a database".repeat(100));
}

#[cfg(unix)]
#[test]
fn a_full_disk_refuses_new_messages_and_keeps_the_accepted_ones() {
    let home = Home::new();
    let script = r#"trap '' XFSZ; ulimit -f 300; exec "$0" open --console --json --allow ci"#;
    let mut console = Console::start(&mut home.command("sh", &["-c", script, CHATPIPE]));
    console.type_in("busy");
    let ci = client(&console.credential, "ci");
    let mut accepted = Vec::new();
    let error = loop {
        match ci.inject(format!("{} {}", accepted.len(), "x".repeat(10_000))) {
            Ok(receipt) => accepted.push(receipt.id),
            Err(error) => break error,
        }
    };
    assert_eq!(
        (error.kind(), error.message()),
        (ErrorKind::QueueFull, "the message cannot be stored")
    );
    assert!(!accepted.is_empty());
    drop(console);

    let console = Console::open(&home, &["--resume", "--set", "maxTextBytes=10000000"]);
    assert_eq!(column(&console.turn(0)["messages"], "id"), accepted);
}

#[cfg(unix)]
#[test]
fn a_signal_closes_the_channel_and_removes_its_socket() {
    let home = Home::new();
    let mut console = Console::open(&home, &["--allow", "ci"]);
    console.type_in("busy");
    let waiting = await_delivery(&client(&console.credential, "ci"), "held");
    console.process.stderr.expect("1 held: the chat is busy");
    console.process.signal(libc::SIGTERM);
    assert_eq!(refusal(waiting.join().unwrap()), ErrorKind::ChannelClosed);
    console.process.finish().expect(0, "1 undelivered");
    assert!(!std::path::Path::new(console.credential["pipe"].as_str().unwrap()).exists());
}
