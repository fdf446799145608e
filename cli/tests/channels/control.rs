//! `chatpipe broker`.

use serde_json::json;

use super::*;
use crate::support::{Home, Start};

/// A running broker and its console chat.
struct Control {
    process: Running,
    chat: Value,
    last_id: u64,
}

impl Control {
    fn start(home: &Home) -> Self {
        let process = home.chatpipe(&["broker", "--console"]).start();
        let mut control = Self { process, chat: Value::Null, last_id: 0 };
        control.chat = control.call("listChats", json!({}))["chats"][0]["id"].clone();
        control
    }

    fn answer(&mut self, method: &str, mut params: Value) -> Value {
        params.as_object_mut().unwrap().entry("chat").or_insert(self.chat.clone());
        self.last_id += 1;
        let id = self.last_id;
        let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        self.process.write(format!("{request}\n"));
        line(&self.process, 0, |line| line["id"] == id)
    }

    #[track_caller]
    fn call(&mut self, method: &str, params: Value) -> Value {
        let answer = self.answer(method, params);
        answer.get("result").unwrap_or_else(|| panic!("{answer}")).clone()
    }

    fn channel(&mut self) -> Value {
        self.call("state", json!({}))["channels"][0].clone()
    }

    fn turns(&self) -> Vec<Value> {
        let turns = lines(&self.process, |line| line["method"] == "turn");
        turns.iter().map(|turn| turn["params"]["label"].clone()).collect()
    }
}

#[test]
fn a_dead_credential_fails_at_once_and_its_messages_stay_undelivered() {
    for (method, old_credential_now) in [
        ("rotate", ErrorKind::Unauthorized),
        ("rename", ErrorKind::Unreachable),
        ("revoke", ErrorKind::Unreachable),
    ] {
        let home = Home::new();
        let mut control = Control::start(&home);
        let old = control.call("open", json!({ "allow": ["ci"], "pin": true }));
        control.call("pause", json!({ "chat": null, "paused": true }));
        let (waiter, idler) = (client(&old, "ci"), client(&old, "ci"));
        idler.connect().unwrap();
        let waiting = await_delivery(&waiter, "held");
        until("the message", || (control.channel()["held"][0]["hold"] == "paused").then_some(()));

        let mut new = control.call(method, json!({ "name": unique(&home, "renamed") }));
        assert_eq!(refusal(waiting.join().unwrap()), ErrorKind::ChannelClosed, "{method}");
        let kind = refusal(idler.inject("on the old connection"));
        assert!(
            [ErrorKind::ChannelClosed, old_credential_now].contains(&kind),
            "{method}: {kind:?}"
        );
        assert_eq!(refusal(client(&old, "ci").inject("anew")), old_credential_now, "{method}");

        if method == "revoke" {
            new = control.call("open", json!({ "resume": true }));
        }
        control.call("pause", json!({ "chat": null, "paused": false }));
        let receipt = client(&new, "ci").inject("new").unwrap();
        assert_eq!(receipt.status, chatpipe::Status::AwaitingApproval, "{method}");
        let channel = control.channel();
        assert_eq!(
            (column(&channel["review"], "review"), &channel["pinned"]),
            (vec!["revoked"], &json!(false))
        );
        control.call("answer", json!({ "prompt": channel["prompts"][0]["id"], "answer": "allow" }));
        assert_eq!(
            until("a turn", || Some(control.turns()).filter(|it| !it.is_empty())),
            ["ci: new"]
        );
    }
}

#[test]
fn a_wrong_token_is_refused_and_logged_without_the_senders_words() {
    let home = Home::new();
    let mut control = Control::start(&home);
    let credential = control.call("open", json!({ "allowAll": true, "token": "right" }));
    for token in ["", "righ", "right ", "RIGHT"] {
        let wrong = json!({ "pipe": credential["pipe"], "token": token });
        assert_eq!(refusal(client(&wrong, "right").inject("text")), ErrorKind::Unauthorized);
    }
    let audit = control.call("readAudit", json!({ "limit": 100 }));
    assert_eq!(column(&audit, "event"), ["opened", "refused", "refused", "refused", "refused"]);
    assert!(!audit.to_string().contains("right"));
}

#[test]
fn the_next_broker_offers_what_was_open_and_what_was_left() {
    let home = Home::new();
    let mut control = Control::start(&home);
    let credential = control.call("open", json!({}));
    client(&credential, "ci").inject("left\nbehind").unwrap();
    let mut other = Control::start(&home);
    assert_eq!(other.call("storedChats", json!({})), json!([]));
    assert_eq!(other.answer("open", json!({}))["error"]["data"]["kind"], "chatTaken");
    // Its input ends when its parent does.
    control.process.finish().expect(0, "");

    assert_eq!(refusal(client(&credential, "ci").inject("closed")), ErrorKind::Unreachable);
    assert_eq!(other.call("storedChats", json!({ "folders": ["/elsewhere"] })), json!([]));
    let stored = other.call("storedChats", json!({}))[0].clone();
    assert_eq!(
        (&stored["wasOpen"], column(&stored["leftovers"], "summary")),
        (&json!(true), vec!["left"])
    );
    let key = &stored["leftovers"][0]["key"];
    assert_eq!(other.call("view", json!({ "message": key })), "left\nbehind");
    other.call("discard", json!({ "messages": [key] }));
    other.call("revoke", json!({}));
    assert_eq!(other.call("storedChats", json!({})), json!([]));
}

#[test]
fn windows_that_start_together_are_each_offered_the_stored_chat() {
    let home = Home::new();
    let mut earlier = Control::start(&home);
    earlier.call("open", json!({}));
    earlier.process.finish().expect(0, "");

    std::thread::scope(|scope| {
        for mut window in [(); 3].map(|()| Control::start(&home)) {
            scope.spawn(move || {
                for _ in 0..30 {
                    assert_eq!(window.call("storedChats", json!({}))[0]["wasOpen"], true);
                }
            });
        }
    });
}

#[test]
fn changes_are_announced_and_a_bad_request_costs_only_itself() {
    let home = Home::new();
    let mut control = Control::start(&home);
    assert_eq!(control.answer("explode", json!({}))["error"]["data"]["kind"], "invalidInput");
    assert_eq!(control.answer("rotate", json!({}))["error"]["data"]["kind"], "notOpen");
    assert_eq!(
        control.answer("open", json!({ "chat": "x" }))["error"]["data"]["kind"],
        "unknownChat"
    );
    control.call("open", json!({}));
    control.call("sendTest", json!({ "text": "a test" }));
    line(&control.process, 0, |it| {
        it["params"]["channels"][0]["delivered"][0]["summary"] == "a test"
    });
    line(&control.process, 0, |it| it["params"]["entries"][0]["event"] == "delivered");
    assert_eq!(control.turns(), ["chatpipe: a test"]);
}
