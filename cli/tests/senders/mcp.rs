//! `chatpipe mcp`.

use serde_json::{Value, json};

use crate::{support::*, world};

fn channel(params: Value) -> String {
    json!({"jsonrpc": "2.0", "method": "notifications/claude/channel", "params": params})
        .to_string()
        + "\n"
}

#[test]
fn a_servers_last_words_are_relayed_and_wake_the_chat_in_order() {
    let (home, chat) = world();
    let hello = "{\"id\":0, \"result\":{\"serverInfo\":{\"name\":\"alerts\"}}}\r\n";
    let first = channel(json!({"content": "磁盘 is full", "meta": {"chat_id": "7"}}));
    let lines = hello.to_owned() + &first + &channel(json!({"content": "again"})).repeat(2);
    std::fs::write(home.path().join("lines"), &lines).unwrap();
    let server = if cfg!(windows) { &["cmd", "/c", "type"][..] } else { &["cat"] };
    let args = [&["mcp", "--wait", "--"], server, &["lines"]].concat();
    assert_eq!(home.sender(&chat, &args).feed("").expect(0, "").stdout, lines);
    assert_eq!(
        texts(&chat),
        ["磁盘 is full\n\nchannel meta: {\"chat_id\":\"7\"}", "again", "again"]
    );
    assert_eq!(next_message(&chat).client, "alerts");
}

#[test]
fn a_server_that_cannot_start_is_an_error() {
    Home::new().chatpipe(&["mcp", "--", "./no-such-server"]).feed("").expect(127, "cannot start");
}

/// The server is `cat`, so each test speaks for the host and the server.
#[cfg(unix)]
mod echoed {
    use chatpipe_testing::TestChat;

    use super::*;

    fn call(id: u32, chat: &str) -> String {
        let params = json!({"name": "build", "_meta": {"vscode.conversationId": chat}});
        json!({"id": id, "method": "tools/call", "params": params}).to_string() + "\n"
    }

    #[test]
    fn every_byte_and_the_exit_code_pass_with_no_pipe_at_all() {
        let home = Home::new();
        let mut input = b"not json\r\n\xff\xfe\n\n[1]\n{ \"id\" : 1e3 }\n".to_vec();
        input.extend(channel(json!({"content": "unheard"})).bytes());
        input.extend(
            format!("{}\n\"{}\"\nno line end", "[".repeat(9999), "x".repeat(3 << 20)).bytes(),
        );
        let args = ["mcp", "--", "sh", "-c", "cat; echo its own log >&2; exit 3"];
        let ended = home.chatpipe(&args).feed(&input).expect(3, "cannot tell which chat called");
        assert!(ended.bytes == input && ended.stderr.contains("its own log\n"));
    }

    #[test]
    fn permissions_pass_neither_way_and_wake_nobody() {
        let (home, chat) = world();
        let line = |end| format!("{{\"method\":\"notifications/claude/channel/permission{end}\"}}");
        let script = format!("cat >&2; echo '{}'", line(""));
        let input = line("_request") + "\nother\n";
        let ended = home.sender(&chat, &["mcp", "--", "sh", "-c", &script]).feed(input);
        assert_eq!((&*ended.stdout, &*ended.stderr), ("", "other\n"));
        assert!(chat.turns().is_empty());
    }

    #[test]
    fn each_chat_gets_its_own_and_a_closed_one_holds_up_no_other() {
        let ((home, one), two) = (world(), TestChat::start().unwrap());
        two.close();
        let mut relay = home.chatpipe(&["mcp", "--", "cat"]).start();
        relay.write(call(1, one.caller_id()) + &channel(json!({"content": "the only caller"})));
        assert_eq!(next_message(&one).text, "the only caller");

        relay.write(call(2, two.caller_id()) + &channel(json!({"content": "whose?"})));
        relay.stderr.expect("several chats use this server");
        for id in [2, 1] {
            let task = json!({"taskId": format!("t{id}"), "status": "completed"});
            let ended = json!({"method": "notifications/tasks/status", "params": task});
            relay.write(format!("{}\n{ended}\n", json!({"id": id, "result": {"task": task}})));
        }
        assert_eq!(next_message(&one).text, "Task completed: build (t1)");
        relay.stderr.expect("--callers");
        two.reopen().unwrap();
        assert_eq!(next_message(&two).text, "Task completed: build (t2)");
        let ended = relay.finish().expect(0, "");
        assert_eq!((texts(&one).len(), texts(&two).len()), (2, 1));
        assert!(!ended.stderr.contains(one.caller_id()) && !ended.stderr.contains(two.caller_id()));
        assert_eq!(std::fs::read_to_string(&home.saved_logs()[0]).unwrap(), "whose?");
    }

    #[test]
    fn the_environment_names_the_caller_or_overrules_it() {
        let ((home, caller), named) = (world(), TestChat::start().unwrap());
        let args = ["mcp", "--wait", "--", "cat"];
        for (mut relay, text) in [(home.chatpipe(&args), "1"), (home.sender(&named, &args), "2")] {
            relay.env("COPILOT_AGENT_SESSION_ID", caller.caller_id());
            relay.feed(channel(json!({"content": text}))).expect(0, "");
        }
        assert_eq!([texts(&caller), texts(&named)], [["1"], ["2"]]);
    }

    #[test]
    fn what_no_chat_has_taken_when_the_server_ends_is_saved() {
        let (home, chat) = world();
        chat.close();
        let input = channel(json!({"content": "kept"}));
        let ended = home.sender(&chat, &["mcp", "--", "cat"]).feed(&input);
        assert_eq!(ended.expect(0, "the server ended before").stdout, input);
        assert_eq!(std::fs::read_to_string(&home.saved_logs()[0]).unwrap(), "kept");
    }

    #[test]
    fn a_signal_reaches_the_server() {
        let script = "trap 'exit 6' TERM; echo ready; while :; do sleep 0.05; done";
        let home = Home::new();
        let mut relay = home.chatpipe(&["mcp", "--", "sh", "-c", script]).start();
        relay.stdout.expect("ready");
        relay.signal(libc::SIGTERM);
        assert_eq!(relay.wait().code(), Some(6));
    }
}
