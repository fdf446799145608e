//! How snapshots and events become a chat's state.

use chatpipe_broker::backend::{Activity, Standing};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::peer::{CHAT, Peer, ROOT, SESSION, chat_id, patiently};

pub fn users(text: &str) -> Value {
    json!({ "text": text, "origin": { "kind": "user" } })
}

pub fn answered(message: Value) -> Value {
    let parts = json!([{ "kind": "markdown", "content": "Noted." }]);
    json!({ "id": "t", "message": message, "responseParts": parts, "state": "complete" })
}

pub fn agents(uri: &str) -> Value {
    json!([{ "id": "folder", "children": [{ "type": "agent", "uri": uri }] }])
}

#[tokio::test]
async fn any_approval_level_but_asking_is_auto_approve() {
    let peer = Peer::start().await;
    let link = peer.attach().await;
    for (channel, config, expected) in [
        (SESSION, json!({ "autoApprove": "default", "mode": "plan", "other": 1 }), false),
        (SESSION, json!({ "autoApprove": "a level of next year" }), true),
        (SESSION, json!({ "autoApprove": { "level": "default" } }), true),
        (SESSION, json!({ "permissionMode": "bypassPermissions" }), true),
        (SESSION, json!({ "permissionMode": "acceptEdits" }), true),
        (SESSION, json!({ "codex.permissionsPreset": "full-access" }), true),
        (SESSION, json!({ "codex.approvalPolicy": "never" }), true),
        (CHAT, json!({ "autoApprove": "autoApprove" }), true),
        (CHAT, json!({ "mode": "autopilot" }), true),
    ] {
        let kind = if channel == CHAT { "chat/configChanged" } else { "session/configChanged" };
        peer.emit(channel, json!({ "type": kind, "config": config }));
        assert_eq!(peer.state(&link).await.auto_approve, expected, "{config}");
        peer.emit(channel, json!({ "type": kind, "config": {}, "replace": true }));
        assert!(!peer.state(&link).await.auto_approve);
    }

    peer.set(CHAT, json!({ "config": { "values": { "autoApprove": "assisted" } } }));
    assert!(peer.attach().await.states.borrow().auto_approve);
    peer.set(CHAT, json!({ "config": {}, "provider": "an agent of next year" }));
    assert!(peer.attach().await.states.borrow().auto_approve);
}

#[tokio::test]
async fn events_during_the_subscriptions_count_unless_a_snapshot_has_them() {
    let peer = Peer::start().await;
    let action = |channel, action, sequence| {
        let params = json!({ "channel": channel, "action": action, "serverSeq": sequence });
        json!({ "method": "action", "params": params })
    };
    let old =
        action(SESSION, json!({ "type": "session/isArchivedChanged", "isArchived": true }), 9);
    let bypass = json!({ "type": "session/configChanged", "config": { "mode": "autopilot" } });
    peer.script().preludes =
        [(SESSION.into(), old), (CHAT.into(), action(SESSION, bypass, 11))].into();
    let state = peer.attach().await.states.borrow().clone();
    assert_eq!((state.standing, state.auto_approve), (Standing::Active, true));
}

#[tokio::test]
async fn unknown_events_and_half_surrogate_pairs_do_no_harm() {
    let peer = Peer::start().await;
    let mut link = peer.attach().await;
    peer.send(json!({ "method": "root/somethingNew", "params": [1] }).to_string());
    peer.emit(CHAT, json!({ "type": "chat/somethingNew", "turnId": { "a": [] } }));
    peer.emit("another:/channel", json!({ "type": "chat/truncated" }));
    assert_eq!(peer.state(&link).await.rollbacks, 0);

    let action = r#"{"type":"session/titleChanged","title":"cut \ud83d"}"#;
    let params = format!(r#"{{"channel":"{SESSION}","serverSeq":99,"action":{action}}}"#);
    peer.send(format!(r#"{{"method":"action","params":{params}}}"#));
    patiently(link.states.wait_for(|state| state.title.starts_with("cut "))).await.unwrap();
}

#[tokio::test]
async fn an_unreadable_event_ends_the_link() {
    let peer = Peer::start().await;
    let mut link = peer.attach().await;
    peer.emit(SESSION, json!({ "type": "session/configChanged", "config": "autopilot" }));
    assert!(patiently(link.states.wait_for(|_| false)).await.is_err());
}

#[tokio::test]
async fn only_the_users_own_turns_count_as_theirs() {
    let peer = Peer::start().await;
    let restored = users("[CI notification: x]\nchatpipe turn 0123456789abcdef. x");
    peer.set(CHAT, json!({ "turns": [answered(users("hello")), answered(restored)] }));
    let link = peer.attach().await;
    for (origin, expected) in [("agent", 1), ("systemNotification", 1), ("user", 2)] {
        let message = json!({ "text": "go on", "origin": { "kind": origin } });
        peer.emit(
            CHAT,
            json!({ "type": "chat/turnStarted", "turnId": origin, "message": message }),
        );
        assert_eq!(peer.state(&link).await.user_turns, expected);
    }
}

#[tokio::test]
async fn a_restarted_host_is_not_ready_until_it_has_the_users_agent_and_model_again() {
    let peer = Peer::start().await;
    let mut message = users("hello");
    message["model"] = json!({ "id": "m" });
    let restored = message.clone();
    message["agent"] = json!({ "uri": "plugin:/reviewer" });
    peer.set(CHAT, json!({ "turns": [answered(message)] }));
    peer.set(SESSION, json!({ "customizations": agents("plugin:/reviewer") }));
    let backend = peer.backend();
    assert_eq!(backend.attach(&chat_id()).await.unwrap().states.borrow().activity, Activity::Free);

    let providers = |model| json!([{ "provider": "copilotcli", "models": [{ "id": model }] }]);
    let offer_model =
        |model| (ROOT, json!({ "type": "root/agentsChanged", "agents": providers(model) }));
    let offer_agent = |uri| {
        (SESSION, json!({ "type": "session/customizationsChanged", "customizations": agents(uri) }))
    };
    peer.set(CHAT, json!({ "turns": [answered(restored)] }));
    peer.set(SESSION, json!({ "customizations": [] }));
    let link = backend.attach(&chat_id()).await.unwrap();
    for ((channel, action), expected) in [
        (offer_agent("plugin:/another"), Activity::NotReady),
        (offer_agent("plugin:/reviewer"), Activity::Free),
        (offer_model("another"), Activity::NotReady),
        (offer_model("m"), Activity::Free),
    ] {
        peer.emit(channel, action);
        assert_eq!(peer.state(&link).await.activity, expected);
    }
}

#[tokio::test]
async fn links_follow_a_long_chat() {
    let peer = Peer::start().await;
    let turns: Vec<_> = (0..500).map(|index| answered(users(&format!("{index:1000}")))).collect();
    peer.set(CHAT, json!({ "turns": turns }));
    for link in join_all((0..3).map(|_| peer.attach())).await {
        assert_eq!(peer.state(&link).await.user_turns, 500);
    }
}
