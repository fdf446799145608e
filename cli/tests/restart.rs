//! The restart helper, with `cat` as the VS Code that quits and `sh` as the one that starts.
#![cfg(target_os = "linux")]

use std::{
    fs,
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Output, Stdio},
    thread,
    time::{Duration, Instant},
};

use serde_json::json;

/// Leads a process group, and runs until its stdin closes.
fn stand_in() -> Child {
    Command::new("cat").stdin(Stdio::piped()).process_group(0).spawn().unwrap()
}

/// Runs the command as the extension does: inside the stand-in's group, with its variables.
fn restart(old: &Child, args: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_chatpipe"))
        .args(["restart", "--after", &old.id().to_string()])
        .args(args)
        .envs([("ELECTRON_RUN_AS_NODE", "1"), ("VSCODE_PID", "1"), ("VSCODE_PORTABLE", "kept")])
        .process_group(old.id() as i32)
        .output()
        .unwrap()
}

fn until(what: &str, condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "timed out waiting for {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// Whether a helper runs whose plan names `file`.
fn helper_runs(file: &Path) -> bool {
    let needle = hex::encode(file.to_str().unwrap());
    fs::read_dir("/proc").unwrap().flatten().any(|process| {
        fs::read_to_string(process.path().join("cmdline")).is_ok_and(|line| line.contains(&needle))
    })
}

#[test]
fn the_helper_outlives_the_old_process_group_and_starts_the_new_process() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("started");
    let mut old = stand_in();
    let script = r#"
        if kill -0 "$2"; then state=early; else state=gone; fi
        echo "$state|$1|$ELECTRON_RUN_AS_NODE|$VSCODE_PID|$VSCODE_PORTABLE" > "$0.new"
        mv "$0.new" "$0""#;
    let (path, pid) = (file.to_str().unwrap(), old.id().to_string());
    let output = restart(&old, &["--", "/bin/sh", "-c", script, path, "数据 \"a\" $b", &pid]);
    assert!(output.status.success(), "{output:?}");
    until("the helper", || helper_runs(&file));

    // SAFETY: this signals only the group that `stand_in` made.
    assert_eq!(unsafe { libc::killpg(old.id() as i32, libc::SIGKILL) }, 0);
    old.wait().unwrap();
    until("the new process", || file.exists());
    assert_eq!(fs::read_to_string(&file).unwrap(), "gone|数据 \"a\" $b|||kept\n");
    until("the helper to end", || !helper_runs(&file));
}

#[test]
fn nothing_starts_when_the_user_does_not_quit() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("started");
    let mut old = stand_in();
    let args = ["-c", r#": > "$0""#, file.to_str().unwrap()];
    let plan = json!({"after": old.id(), "patience": 0, "program": "/bin/sh", "args": args});
    let helper = Command::new(env!("CARGO_BIN_EXE_chatpipe"))
        .args(["restart", "--plan", &hex::encode(plan.to_string())])
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&helper.stderr), "chatpipe: VS Code did not quit.\n");
    old.wait().unwrap();
    assert!(!file.exists());
}

#[test]
fn a_restart_that_cannot_work_fails_while_the_old_process_still_runs() {
    let mut old = stand_in();
    for program in ["/no/such/code", "sh", "/etc/passwd", "/bin"] {
        let output = restart(&old, &["--", program]);
        assert_eq!(output.status.code(), Some(1), "{program}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("not the absolute path"));
    }
    old.wait().unwrap();

    let output = Command::new(env!("CARGO_BIN_EXE_chatpipe"))
        .args(["restart", "--after", "0", "--", "/bin/sh"])
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("no process of yours has the id 0"));
}
