//! Which chats are offered, and which can be opened.

use chatpipe_broker::backend::Standing;
use chatpipe_schema::control::{ChatId, FailureKind};
use serde_json::{Value, json};

use crate::peer::{CHAT, Peer, SESSION, chat_id, merge, summary};

fn session(uri: &str, fields: Value) -> Value {
    let mut session = summary(uri);
    merge(&mut session, fields);
    session
}

#[tokio::test]
async fn only_chats_that_take_messages_are_listed() {
    let peer = Peer::start().await;
    let folder = tempfile::tempdir().unwrap();
    let folders = json!([url::Url::from_file_path(folder.path()).unwrap().as_str(), "vfs://x/y"]);
    let chats = json!([
        { "resource": "ahp-chat:/idle", "title": "", "status": 1 },
        { "resource": "ahp-chat:/busy", "title": "Side\nquestion", "status": 24 },
        { "resource": "ahp-chat:/archived", "status": 65 },
        { "resource": "ahp-chat:/read-only", "interactivity": "read-only" },
        { "resource": "ahp-chat:/subagent", "origin": { "kind": "tool" } },
    ]);
    let several = json!({ "status": 24, "chats": chats, "workingDirectories": folders });
    peer.script().sessions = vec![
        session("copilotcli:/archived", json!({ "status": 65 })),
        session("copilotcli:/external", json!({ "_meta": { "vscode.external": true } })),
        session("ahp-session:/s", several),
    ];
    let listed = peer.backend().list().await.unwrap();
    let seen: Vec<_> = listed.iter().map(|chat| (&*chat.id.0, &*chat.title, chat.busy)).collect();
    let idle = ("ahp:ahp-session:s+idle", "Fix it", false);
    assert_eq!(seen, [idle, ("ahp:ahp-session:s+busy", "Side question", true)]);
    assert_eq!(listed[0].folders, [folder.path().to_str().unwrap()]);
    assert_eq!(listed[0].last_activity, Some(1_577_836_800_000));

    peer.set("ahp-session:/s", json!({ "provider": "copilotcli", "chats": chats }));
    peer.set("ahp-chat:/busy", json!({ "title": "Side", "status": 1, "turns": [] }));
    assert_eq!(peer.backend().attach(&listed[1].id).await.unwrap().states.borrow().title, "Side");
}

#[tokio::test]
async fn listing_5000_sessions_loads_only_a_few() {
    let peer = Peer::start().await;
    let recent = json!({ "modifiedAt": jiff::Timestamp::now() });
    let sessions = (0..5000).map(|index| session(&format!("copilotcli:/{index}"), recent.clone()));
    peer.script().sessions = sessions.collect();
    assert_eq!(peer.backend().list().await.unwrap().len(), 5000);
    assert_eq!(peer.script().subscribed.len(), 8);
}

#[tokio::test]
async fn read_only_and_external_chats_cannot_be_opened() {
    for (channel, fields) in [
        (CHAT, json!({ "interactivity": "read-only" })),
        (CHAT, json!({ "interactivity": "something new" })),
        (SESSION, json!({ "_meta": { "vscode.external": true } })),
    ] {
        let peer = Peer::start().await;
        peer.set(channel, fields);
        let failure = peer.backend().attach(&chat_id()).await.err().unwrap();
        assert_eq!(failure.kind, FailureKind::NotOpenable);
    }
}

#[tokio::test]
async fn an_archived_chat_attaches_though_it_is_read_only() {
    let peer = Peer::start().await;
    peer.set(CHAT, json!({ "status": 65, "interactivity": "read-only" }));
    assert_eq!(peer.attach().await.states.borrow().standing, Standing::Archived);
}

#[tokio::test]
async fn a_garbled_id_is_an_unknown_chat() {
    let peer = Peer::start().await;
    for id in ["ahp:", "ahp:copilotcli:/s1", "ahp:copilotcli:s1+default", "ahp:copilotcli:s2"] {
        let failure = peer.backend().attach(&ChatId(id.into())).await.err().unwrap();
        assert_eq!(failure.kind, FailureKind::UnknownChat, "{id}");
    }
}
