//! `chatpipe doctor`, as far as it can be tested with no VS Code.

use serde_json::Value;

use crate::{support::*, world};

/// The name and status of each step from the credential on.
fn channel_steps(report: &Value) -> Vec<String> {
    let steps = report["steps"].as_array().unwrap().iter();
    assert!(steps.clone().all(|step| step["milliseconds"].is_number()));
    let steps = steps.skip_while(|step| step["name"] != "credential");
    steps.map(|step| format!("{} {}", step["name"], step["status"]).replace('"', "")).collect()
}

#[test]
fn a_working_credential_passes_with_no_vs_code_here_and_sends_nothing() {
    let (home, chat) = world();
    let ended = home.sender(&chat, &["doctor", "--json"]).feed("").expect(0, "");
    assert_eq!(channel_steps(&ended.json()), ["credential ok", "pipe ok", "handshake ok"]);
    assert!(!ended.stdout.contains(chat.token()) && chat.turns().is_empty());

    let mut doctor = home.chatpipe(&["doctor", "--caller"]);
    let ended = doctor.env("COPILOT_AGENT_SESSION_ID", chat.caller_id()).feed("").expect(0, "");
    assert!(ended.stdout.ends_with("Nothing is wrong.\n"), "{}", ended.stdout);
    assert!(!ended.stdout.contains(chat.caller_id()));
}

#[test]
fn the_fix_is_that_of_the_first_step_that_fails() {
    let (home, chat) = world();
    let check = |doctor: &mut std::process::Command, steps: &[&str], fix: &str| {
        let ended = doctor.args(["doctor", "--json"]).feed("").expect(1, "");
        let report = ended.json();
        assert_eq!(channel_steps(&report), steps);
        assert!(report["ok"] == false && report["fix"].as_str().unwrap().contains(fix), "{report}");
        assert!(!ended.stdout.contains(chat.token()));
    };
    check(&mut home.chatpipe(&[]), &["credential unused"], "--user-data-dir");
    let wrong_token = ["credential ok", "pipe ok", "handshake failed"];
    check(home.sender(&chat, &[]).env("CHATPIPE_TOKEN", "wrong"), &wrong_token, "token");
    chat.close();
    check(&mut home.sender(&chat, &[]), &["credential ok", "pipe failed"], "chatpipe open");
}

#[test]
fn a_host_that_the_user_named_must_answer_and_its_token_is_not_shown() {
    let (home, chat) = world();
    let host = format!("{}?tkn=hidden-from-reports", home.path().join("absent").display());
    let ended = home.sender(&chat, &["doctor", "--agent-host", &host]).feed("").expect(1, "");
    assert!(ended.stdout.contains("To fix \"agent host"), "{}", ended.stdout);
    assert!(ended.stdout.matches("FAILED").count() == 1 && !ended.stdout.contains("hidden-from"));
}
