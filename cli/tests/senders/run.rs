//! `chatpipe run`.

use crate::{support::*, world};

const SHELL: [&str; 2] = if cfg!(windows) { ["cmd", "/c"] } else { ["sh", "-c"] };

fn run<'a>(flags: &[&'a str], script: &'a str) -> Vec<&'a str> {
    [&["run"], flags, &["--"], &SHELL, &[script]].concat()
}

#[test]
fn the_chat_gets_command_exit_code_duration_and_output() {
    let (home, chat) = world();
    let ended = home.sender(&chat, &run(&[], "echo built&& exit 42")).feed("").expect(42, "");
    assert_eq!((ended.stdout.trim(), &*ended.stderr), ("built", ""));
    let message = next_message(&chat);
    assert_eq!((&*message.client, &*message.label), ("chatpipe-run", SHELL[0]));
    let lines: Vec<_> = message.text.lines().collect();
    assert!(lines[0].starts_with("Failed (exit code 42) after "), "{lines:?}");
    assert!(lines[0].ends_with(&format!("s: {} 'echo built&& exit 42'", SHELL.join(" "))));
    assert!(lines[1].ends_with(home.path().file_name().unwrap().to_str().unwrap()));
    assert_eq!(lines[2..], ["", "built"]);
}

#[test]
fn on_failure_is_silent_about_success() {
    let (home, chat) = world();
    home.sender(&chat, &run(&["--on", "failure"], "exit 0")).feed("").expect(0, "");
    home.sender(&chat, &run(&["--on", "failure"], "exit 1")).feed("").expect(1, "");
    assert!(next_message(&chat).text.starts_with("Failed"));
    let ended = home.sender(&chat, &run(&["--json"], "exit 0")).feed("").expect(0, "\"status\"");
    assert!(ended.stdout.is_empty() && next_message(&chat).text.starts_with("Succeeded"));
}

#[test]
fn the_command_runs_with_a_warning_when_there_is_no_chat() {
    let (home, chat) = world();
    chat.close();
    let args = run(&[], "echo ran&& exit 5");
    let unset = home.chatpipe(&args).feed("").expect(5, "CHATPIPE_PIPE is not set");
    let closed = home.sender(&chat, &args).feed("").expect(5, "The command runs anyway");
    assert_eq!((unset.stdout.trim(), closed.stdout.trim()), ("ran", "ran"));
}

#[test]
fn a_command_that_cannot_start_is_reported() {
    let (home, chat) = world();
    home.sender(&chat, &["run", "--", "./no-such-program"]).feed("").expect(127, "cannot start");
    assert!(next_message(&chat).text.starts_with("Could not start ("));
}

#[test]
fn an_attachment_may_be_made_by_the_command_and_a_bad_one_does_not_cost_the_report() {
    let (home, chat) = world();
    let args = run(&["--attach", "made.txt"], "echo x> made.txt");
    home.sender(&chat, &args).current_dir(chat.folder()).feed("").expect(0, "");
    assert_eq!(chat.next_turn(PATIENCE).unwrap().attachments.len(), 1);
    for (path, reason) in [("missing.txt", "cannot attach"), ("made.txt", "folder")] {
        home.sender(&chat, &run(&["--attach", path], "echo x> made.txt"))
            .feed("")
            .expect(0, reason);
        assert!(next_message(&chat).text.contains("Nothing is attached"));
    }
}

#[cfg(unix)]
mod unix {
    use std::{
        fs::File,
        io::{self, Read, Write},
        os::{
            fd::{AsRawFd, FromRawFd},
            unix::process::{CommandExt, ExitStatusExt},
        },
        process::Command,
        ptr::null_mut,
    };

    use super::*;

    /// A script that goes on until a signal's trap ends it.
    const SPIN: &str = "echo ready; while :; do sleep 0.05; done";

    #[test]
    fn every_byte_passes_through_and_the_chat_gets_the_clean_tail() {
        let (home, chat) = world();
        let mut input: Vec<u8> = (0..3_000_000u32).map(|n| (n % 251) as u8).collect();
        input.extend(b"\n\x1b[31mlast\x1b[0m\r\n");
        let ended = home.sender(&chat, &run(&[], "printf 'e\\r\\n' >&2; cat")).feed(&input);
        assert!(ended.bytes == input && ended.stderr.starts_with("e\r\nchatpipe: some input"));
        let text = next_message(&chat).text;
        assert!(text.contains("The whole log is in") && text.len() < 34 << 10);
        assert!(text.contains("\nlast"));
    }

    #[test]
    fn outputs_that_share_a_destination_keep_their_order() {
        let (home, chat) = world();
        let (mut reader, writer) = io::pipe().unwrap();
        let args = run(&[], "for n in 1 3 5; do echo $n; echo $((n + 1)) >&2; done");
        home.sender(&chat, &args).stdout(writer.try_clone().unwrap()).stderr(writer).feed("");
        let mut output = String::new();
        reader.read_to_string(&mut output).unwrap();
        assert_eq!(output, "1\n2\n3\n4\n5\n6\n");
        assert!(next_message(&chat).text.ends_with(output.trim()));
    }

    #[test]
    fn signals_reach_the_command_and_its_death_is_ours() {
        let (home, chat) = world();
        for (name, signal) in [("TERM", libc::SIGTERM), ("USR1", libc::SIGUSR1)] {
            let script = format!("trap 'echo caught; exit 9' {name}; {SPIN}");
            let running = home.sender(&chat, &run(&[], &script)).start();
            running.stdout.expect("ready");
            running.signal(signal);
            assert_eq!(running.finish().expect(9, "").stdout, "ready\ncaught\n");
            assert!(next_message(&chat).text.ends_with("ready\ncaught"));
        }
        let ended = home.sender(&chat, &run(&[], "kill -TERM $$")).feed("");
        assert_eq!(ended.status.signal(), Some(libc::SIGTERM));
        assert!(next_message(&chat).text.starts_with("Ended by signal 15 (SIGTERM) after"));
    }

    #[test]
    fn a_signal_that_nohup_ignores_stays_ignored() {
        let home = Home::new();
        let args = [&[CHATPIPE][..], &run(&[], "kill -HUP $$; exit 7")].concat();
        home.command("nohup", &args).feed("").expect(7, "");
    }

    #[test]
    fn a_reader_that_leaves_breaks_the_commands_pipe() {
        let (home, chat) = world();
        let (_, writer) = io::pipe().unwrap();
        let ended = home.sender(&chat, &["run", "--", "yes"]).stdout(writer).feed("");
        assert_eq!(ended.status.signal(), Some(libc::SIGPIPE));
    }

    #[test]
    fn what_the_command_leaves_running_neither_holds_us_up_nor_loses_its_output() {
        let (home, chat) = world();
        let args = run(&[], "exec 3<&0; (read word <&3; echo $word) & echo started");
        let mut running = home.sender(&chat, &args).start();
        assert!(running.wait().success());
        assert!(next_message(&chat).text.ends_with("\nstarted"));
        running.write("later\n");
        assert_eq!(running.finish().stdout, "started\nlater\n");
    }

    #[test]
    fn the_report_waits_for_a_broker_that_was_there_at_the_start() {
        let (home, chat) = world();
        let mut running = home.sender(&chat, &run(&[], "echo ready; read _; exit 3")).start();
        running.stdout.expect("ready");
        chat.close();
        running.write("\n");
        running.stderr.expect("Trying again for 10m");
        chat.reopen().unwrap();
        running.finish().expect(3, "");
        assert!(next_message(&chat).text.starts_with("Failed (exit code 3)"));
    }

    #[test]
    fn being_told_to_end_cuts_the_wait_short() {
        let (home, chat) = world();
        let script = format!("trap 'exit 4' TERM; {SPIN}");
        let running = home.sender(&chat, &run(&[], &script)).start();
        running.stdout.expect("ready");
        chat.close();
        running.signal(libc::SIGTERM);
        running.finish().expect(4, "The text is saved in");
    }

    #[test]
    fn follow_sends_lines_while_the_command_runs() {
        let (home, chat) = world();
        let args = run(&["--follow"], "echo first; read _; printf second");
        let running = home.sender(&chat, &args).start();
        assert_eq!(next_message(&chat).text, "first");
        running.finish().expect(0, "");
        let report = next_message(&chat).text;
        assert!(report.starts_with("Succeeded") && report.ends_with("\n\nsecond"), "{report}");
    }

    /// Gives `command` a new terminal of 33 rows by 111 columns, and returns the user's side.
    fn in_terminal(command: &mut Command) -> File {
        let (mut ours, mut theirs) = (0, 0);
        let mut size = libc::winsize { ws_row: 33, ws_col: 111, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: the pointers are valid or null, and the hook makes only system calls.
        unsafe {
            let opened =
                libc::openpty(&mut ours, &mut theirs, null_mut(), null_mut(), &raw mut size);
            assert_eq!(opened, 0);
            let (ours, theirs) = (File::from_raw_fd(ours), File::from_raw_fd(theirs));
            for end in [&ours, &theirs] {
                libc::fcntl(end.as_raw_fd(), libc::F_SETFD, libc::FD_CLOEXEC);
            }
            let copy = || theirs.try_clone().unwrap();
            command.stdin(copy()).stdout(copy()).stderr(copy()).pre_exec(|| {
                // A test run that was started with `&` has inherited Ctrl+C as ignored.
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                libc::setsid();
                libc::ioctl(0, libc::TIOCSCTTY as _, 0);
                Ok(())
            });
            ours
        }
    }

    #[test]
    fn in_a_terminal_the_command_has_one_too_and_ctrl_c_reaches_it() {
        let (home, chat) = world();
        let script = format!(
            "test -t 1 && stty size <&2; read word; echo \"got $word\"; trap 'exit 8' INT; {SPIN}"
        );
        let mut command = home.sender(&chat, &run(&[], &script));
        let mut keyboard = in_terminal(&mut command);
        let screen = Stream::of(keyboard.try_clone().ok());
        let mut running = command.start();
        screen.expect("33 111\r\n");
        keyboard.write_all(b"yes\n").unwrap();
        screen.expect("got yes\r\nready\r\n");
        keyboard.write_all(b"\x03").unwrap();
        assert_eq!(running.wait().code(), Some(8));
        assert!(next_message(&chat).text.ends_with("33 111\ngot yes\nready"));
    }
}
