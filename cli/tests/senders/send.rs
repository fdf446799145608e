//! `chatpipe send`.

use std::{
    fs,
    time::{Duration, SystemTime},
};

use chatpipe_testing::{Activity, Limits, Outcome, TestChat, TurnAttachment};
use serde_json::{Value, json};

use crate::{support::*, world};

const CLEAN: &str = "构建 café\nerror: 2 tests failed\n\tat main.rs:7";

fn numbered(count: usize) -> String {
    (1..=count).map(|number| format!("line {number}\n")).collect()
}

#[test]
fn an_argument_or_standard_input_is_sent_in_silence() {
    let (home, chat) = world();
    let sent = home.sender(&chat, &["send", "from an argument"]).feed("unread");
    assert_eq!((sent.code, &*sent.stdout, &*sent.stderr), (Some(0), "", ""));
    let message = next_message(&chat);
    assert_eq!((&*message.text, &*message.client), ("from an argument", "chatpipe-send"));

    let args = ["send", "-", "--client", "ci", "--label", "构建", "--id", "7", "--wait", "--json"];
    let receipt = home.sender(&chat, &args).feed("piped\n").expect(0, "").json();
    assert_eq!((&receipt["id"], &receipt["status"]), (&json!("7"), &json!("delivered")));
    let message = next_message(&chat);
    assert_eq!((&*message.text, &*message.client, &*message.label), ("piped", "ci", "构建"));
    assert!(home.saved_logs().is_empty());
}

#[test]
fn text_as_people_pipe_it_gives_the_same_message_as_clean_text() {
    let (home, chat) = world();
    let crlf = CLEAN.replace('\n', "\r\n") + "\r\n";
    let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| -> Vec<u8> {
        text.encode_utf16().flat_map(order).collect()
    };
    let variants = [
        ("utf-8", CLEAN.replace("error", "\x1b[1;31merror\x1b[0m").into_bytes()),
        ("utf-8", CLEAN.replace("error", " 10%\r 99%\r\x1b[2Kerror").into_bytes()),
        ("utf-8", format!("\u{FEFF}{crlf}").into_bytes()),
        ("utf-8", utf16(&format!("\u{FEFF}{crlf}"), u16::to_le_bytes)),
        ("gbk", utf16(&format!("\u{FEFF}{crlf}"), u16::to_be_bytes)),
        ("utf-16le", utf16(&crlf, u16::to_le_bytes)),
        ("gbk", encoding_rs::GBK.encode(&crlf).0.into_owned()),
    ];
    for (index, (encoding, bytes)) in variants.into_iter().enumerate() {
        let args = ["send", "--encoding", encoding, "--id", &index.to_string()];
        assert_eq!(home.sender(&chat, &args).feed(bytes).expect(0, "").stderr, "");
        assert_eq!(next_message(&chat).text, CLEAN, "variant {index}");
    }
}

#[test]
fn a_stray_byte_is_marked_and_the_warning_names_the_flag() {
    let (home, chat) = world();
    home.sender(&chat, &["send"]).feed(b"caf\xe9 is closed").expect(0, "--encoding");
    assert_eq!(next_message(&chat).text, "caf\u{FFFD} is closed");
}

#[test]
fn carriage_returns_alone_could_be_line_ends_and_get_a_warning() {
    let (home, chat) = world();
    home.sender(&chat, &["send"]).feed("one\rtwo\r").expect(0, "carriage returns");
    assert_eq!(next_message(&chat).text, "two");
}

#[test]
fn empty_input_sends_nothing_and_says_so() {
    let (home, chat) = world();
    for input in ["", " \r\n\n", "\u{FEFF}\x1b[0m\n"] {
        for args in [&["send", "--json"][..], &["send", "--json", "--follow"]] {
            let sent = home.sender(&chat, args).feed(input).expect(0, "nothing was sent");
            assert_eq!(sent.json(), json!({"status": "empty"}));
        }
    }
    assert!(chat.turns().is_empty());
}

#[test]
fn a_long_log_is_cut_and_saved_whole_without_the_token() {
    let (home, chat) = world();
    let log = |token| format!("{0}CHATPIPE_TOKEN={token}\n{0}the end\n", numbered(150_000));
    let send = || home.sender(&chat, &["send", "--id", "a", "--json"]).feed(log(chat.token()));
    send().expect(0, "");
    let text = next_message(&chat).text;
    let [saved] = &home.saved_logs()[..] else { panic!("expected one file") };
    assert!(text.starts_with("line 1\nline 2\n") && text.ends_with("line 150000\nthe end"));
    assert!(text.contains(&format!(" lines here. The whole log is in {}]\n", saved.display())));
    assert!((31 << 10..=32 << 10).contains(&text.len()), "{}", text.len());
    assert!(fs::read_to_string(saved).unwrap() == log("[token]"));
    #[cfg(unix)]
    for (path, mode) in [(&**saved, 0o600), (saved.parent().unwrap(), 0o700)] {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, mode);
    }
    assert_eq!(send().expect(0, "repeats").json()["status"], "duplicate");
}

#[test]
fn tail_and_the_channels_own_limit_decide_the_cut() {
    let home = Home::new();
    let chat = TestChat::start_with(Limits { max_text_bytes: 2000, ..Limits::default() }).unwrap();
    home.sender(&chat, &["send", "--tail", "2"]).feed(numbered(9)).expect(0, "");
    let text = next_message(&chat).text;
    assert!(text.starts_with("[The last 2 of 9 lines. ") && text.ends_with("]\nline 8\nline 9"));
    home.sender(&chat, &["send"]).feed(numbered(1000)).expect(0, "");
    let text = next_message(&chat).text;
    assert!(text.len() <= 2000 && text.starts_with("line 1\n") && text.ends_with("line 1000"));
}

#[test]
fn a_log_that_cannot_be_saved_is_still_sent() {
    let (home, chat) = world();
    fs::write(home.state_dir(), "a file is in the way").unwrap();
    home.sender(&chat, &["send"]).feed(numbered(300_000)).expect(0, "");
    let text = next_message(&chat).text;
    assert!(text.contains("The whole log could not be saved") && text.ends_with("line 300000"));
}

#[test]
fn saved_logs_go_after_a_week_and_other_files_stay() {
    let (home, chat) = world();
    home.sender(&chat, &["send", "--tail", "1"]).feed("a\nb").expect(0, "");
    let old = home.saved_logs().remove(0);
    let foreign = old.with_file_name("mine.log");
    for path in [&old, &foreign] {
        let then = SystemTime::now() - Duration::from_secs(8 * 24 * 3600);
        fs::File::create(path).unwrap().set_modified(then).unwrap();
    }
    home.sender(&chat, &["send", "--tail", "1"]).feed("c\nd").expect(0, "");
    assert!(!old.exists() && foreign.exists() && home.saved_logs().len() == 2);
}

#[cfg(target_os = "linux")]
#[test]
fn memory_does_not_grow_with_the_log() {
    let (home, chat) = world();
    let mut send = home.sender(&chat, &["send"]).start();
    let megabyte = "x".repeat(1 << 20);
    (0..48).for_each(|_| send.write(&megabyte));
    let status = fs::read_to_string(format!("/proc/{}/status", send.child.id())).unwrap();
    let resident = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    let kilobytes: usize = resident.trim_end_matches("kB").trim().parse().unwrap();
    assert!(kilobytes < 16 << 10, "{kilobytes} kB");
    send.finish().expect(0, "");
    assert_eq!(fs::metadata(&home.saved_logs()[0]).unwrap().len(), 48 << 20);
}

#[test]
fn topic_and_ttl_reach_the_broker() {
    let (home, chat) = world();
    chat.set_activity(Activity::Busy);
    for text in ["running", "passed"] {
        home.sender(&chat, &["send", text, "--topic", "ci"]).feed("").expect(0, "");
    }
    let late = home.sender(&chat, &["send", "late", "--ttl", "1s", "--wait", "--json"]).feed("");
    assert_eq!(late.expect(6, "").json()["error"]["kind"], "Expired");
    chat.set_activity(Activity::Free);
    assert_eq!(next_message(&chat).text, "passed");
}

#[test]
fn mode_steering_joins_a_running_turn() {
    let home = Home::new();
    let flags = ["--allow", "chatpipe-send", "--allow-steering", "chatpipe-send"];
    let (mut open, credential) = home.open_console(&flags, &[]);
    open.write("busy\n");
    let mut send = home.chatpipe(&["send", "--mode", "steering", "--json"]);
    let mut attempts = 0..;
    // Until `open` has read that line, the chat is free and there is no turn to join.
    until("a steer", || {
        let sent = send.envs(credential.clone()).feed(format!("{:?}", attempts.next()));
        (sent.json()["mode"] == "steering").then_some(())
    });
    open.stdout.expect(r#""mode":"steering""#);
}

#[test]
fn paths_are_attached_by_reference_and_pictures_by_content() {
    let (home, chat) = world();
    fs::write(chat.folder().join("report.txt"), "x").unwrap();
    let picture = home.path().join("shot.PNG");
    fs::write(&picture, b"\x89PNG\r\n\x1a\n").unwrap();
    let args = ["send", "--attach", "report.txt", "--attach", picture.to_str().unwrap()];
    home.sender(&chat, &args).current_dir(chat.folder()).feed("").expect(0, "");
    let image =
        TurnAttachment::Image { mime_type: "image/png".into(), data: "iVBORw0KGgo=".into() };
    let file = TurnAttachment::File(chat.folder().join("report.txt"));
    assert_eq!(chat.next_turn(PATIENCE).unwrap().attachments, [file, image]);

    home.sender(&chat, &["send", "x", "--attach", "missing"]).feed("").expect(2, "cannot attach");
    home.sender(&chat, &["send", "x", "--attach", "."]).feed("").expect(2, "chat's folders");
}

#[test]
fn caller_reaches_the_chat_that_started_the_command_and_no_other() {
    let ((home, chat), other) = (world(), TestChat::start().unwrap());
    let mut send = home.sender(&other, &["send", "--caller", "mine"]);
    send.feed("").expect(2, "cannot tell which chat called");
    send.env("COPILOT_AGENT_SESSION_ID", chat.caller_id()).feed("").expect(0, "");
    assert_eq!(next_message(&chat).text, "mine");
    assert!(other.turns().is_empty());
}

#[test]
fn each_failure_has_its_exit_code_and_saves_the_text() {
    let home = Home::new();
    let chat = TestChat::start_with(Limits { max_held: 4, ..Limits::default() }).unwrap();
    let fails = |command: &mut std::process::Command, code, kind: &str| {
        let ended = command.arg("--json").feed(kind).expect(code, "The text is saved in");
        let error = &ended.json()["error"];
        assert_eq!(error["kind"], kind);
        assert_eq!(fs::read_to_string(error["saved"].as_str().unwrap()).unwrap(), kind);
    };
    home.chatpipe(&["send", "x"]).feed("").expect(2, "CHATPIPE_PIPE is not set");
    home.sender(&chat, &["send", "--encoding", "klingon"]).feed("").expect(2, "such as");
    home.sender(&chat, &["send", "first", "--id", "a", "--wait"]).feed("").expect(0, "");
    fails(&mut home.sender(&chat, &["send", "--id", "a"]), 2, "IdConflict");
    fails(home.sender(&chat, &["send"]).env("CHATPIPE_TOKEN", "wrong"), 4, "Unauthorized");
    chat.fail_next(Outcome::Uncertain("the turn failed".into()));
    fails(&mut home.sender(&chat, &["send", "--wait"]), 7, "Uncertain");
    chat.set_activity(Activity::Busy);
    for text in ["1", "2", "3"] {
        home.sender(&chat, &["send", text]).feed("");
    }
    fails(&mut home.sender(&chat, &["send"]), 5, "QueueFull");
    chat.close();
    fails(&mut home.sender(&chat, &["send"]), 3, "Unreachable");
}

#[test]
fn retry_for_waits_until_the_chat_is_back() {
    let (home, chat) = world();
    chat.close();
    let send = home.sender(&chat, &["send", "patient", "--retry-for", "5m"]).start();
    send.stderr.expect("Trying again for 5m");
    chat.reopen().unwrap();
    send.finish().expect(0, "");
    assert_eq!(next_message(&chat).text, "patient");
}

#[test]
fn follow_sends_whole_lines_in_batches_and_outlives_a_restart() {
    let (home, chat) = world();
    let mut send = home.sender(&chat, &["send", "--follow", "--json"]).start();
    send.write("one\ntwo\nsa");
    assert_eq!(next_message(&chat).text, "one\ntwo");
    for rest in ["me\n", "same\n"] {
        send.write(rest);
        assert_eq!(next_message(&chat).text, "same");
    }
    until("three receipts", || (send.stdout.text().lines().count() == 3).then_some(()));
    chat.close();
    send.write("while closed\n");
    send.stderr.expect("Trying again for 10m");
    chat.reopen().unwrap();
    assert_eq!(next_message(&chat).text, "while closed");
    send.write("no line end");
    let receipts = send.finish().expect(0, "").stdout;
    assert_eq!(next_message(&chat).text, "no line end");
    let status = |line| serde_json::from_str::<Value>(line).unwrap()["status"].clone();
    assert_eq!(receipts.lines().map(status).collect::<Vec<_>>(), ["accepted"; 5]);
}

#[cfg(unix)]
#[test]
fn follow_sends_or_saves_what_it_has_read_when_it_is_told_to_end() {
    let (home, chat) = world();
    // What may be the start of the token is held back until more comes, or the end.
    let unfinished = format!("unfinished {}", &chat.token()[..3]);
    let start = || {
        let mut send = home.sender(&chat, &["send", "--follow", "--wait", "--json"]).start();
        send.write(format!("first\n{unfinished}"));
        assert_eq!(next_message(&chat).text, "first");
        send.stdout.expect("delivered");
        send
    };
    let mut send = start();
    send.signal(libc::SIGTERM);
    send.wait();
    assert_eq!(next_message(&chat).text, unfinished);

    let mut send = start();
    chat.close();
    send.write(" line\n");
    send.stderr.expect("Trying again for 10m");
    send.write("later");
    send.signal(libc::SIGINT);
    assert_eq!(send.wait().code(), Some(7));
    let saved = home.saved_logs().into_iter().map(|path| fs::read_to_string(path).unwrap());
    let saved: Vec<_> = saved.collect();
    assert!(saved.contains(&format!("{unfinished} line\n")) && saved.contains(&"later".into()));
}

#[test]
fn follow_refuses_a_wrong_token_before_any_line_comes() {
    let (home, chat) = world();
    let mut send = home.sender(&chat, &["send", "--follow"]).env("CHATPIPE_TOKEN", "x").start();
    assert_eq!(send.wait().code(), Some(4));
}

#[test]
fn the_log_traces_one_message_by_its_id_from_sender_to_turn() {
    let home = Home::new();
    let log = [("CHATPIPE_LOG", "trace")];
    let (open, credential) = home.open_console(&["--allow", "chatpipe-send"], &log);
    let token = &credential[1].1;
    let mut send = home.chatpipe(&["send", "private", "--id", "job-7", "--wait"]);
    let sent = send.envs(credential.clone()).envs(log).feed("").expect(0, "");
    let steps = |log: &str, expected: &[&str]| {
        assert!(!log.contains(token) && !log.contains("private"), "{log}");
        let mut lines = log.lines().filter(|line| line.contains("job-7"));
        assert!(expected.iter().all(|step| lines.any(|line| line.contains(step))), "{log}");
    };
    steps(&sent.stderr, &["sending", "Delivered"]);
    steps(&open.stderr.expect("delivered"), &["accepted", "handedOver", "delivered"]);
}
