//! Finding a host, greeting it, and telling a deleted chat from an absent host.

use std::{fs, path::Path, sync::Arc};

use chatpipe_broker::{backend::Backend, installs::Locations};
use chatpipe_schema::control::{Failure, FailureKind};
use serde_json::json;

use crate::peer::{self, Peer, ROOT, SESSION, TOKEN, chat_id, named, summary};

fn searching(user_data_dir: &Path) -> Arc<dyn Backend> {
    peer::backend(Locations { user_data_dir: Some(user_data_dir.into()), ..Locations::default() })
}

async fn refusal(backend: &Arc<dyn Backend>) -> Failure {
    backend.attach(&chat_id()).await.err().expect("attaching fails")
}

#[tokio::test]
async fn hosts_on_pipes_and_ports_are_found_in_every_supported_version() {
    let data = tempfile::tempdir().unwrap();
    let peers = [Peer::start_on_pipe(), Peer::start().await, Peer::start().await];
    for (peer, version) in peers.iter().zip(["0.9.0", "1.0.0", "1.1.0"]) {
        peer.script().version = version;
        peer.script().sessions.push(summary(&format!("ahp-session:/{version}")));
        peer.register(data.path(), json!({}));
    }
    let chats = searching(data.path()).list().await.unwrap();
    let mut ids: Vec<_> = chats.into_iter().map(|chat| chat.id.0).collect();
    ids.sort();
    let own = ["0.9.0", "1.0.0", "1.1.0"].map(|name| format!("ahp:ahp-session:{name}"));
    assert_eq!(ids, [&own[..], &[chat_id().0]].concat());
}

#[tokio::test]
async fn stale_and_malformed_entries_are_passed_over() {
    let data = tempfile::tempdir().unwrap();
    let wrong = Peer::start().await;
    for changes in [
        json!({ "schemaVersion": 1 }),
        json!({ "schemaVersion": 3 }),
        json!({ "pid": 2_000_000_001 }),
        json!({ "pid": 0 }),
        json!({ "connectionToken": 7 }),
        json!({ "endpoint": { "type": "carrier pigeon" } }),
        json!({ "endpoint": { "type": "socket", "path": "relative" } }),
        json!({ "padding": "x".repeat(100_000) }),
    ] {
        wrong.register(data.path(), changes);
    }
    let misnamed = wrong.register(data.path(), json!({}));
    fs::rename(&misnamed, misnamed.with_file_name("copy.json")).unwrap();
    fs::write(&misnamed, "{ not json").unwrap();
    fs::create_dir(misnamed.with_file_name("folder.json")).unwrap();
    let backend = searching(data.path());
    let failure = backend.list().await.unwrap_err();
    assert_eq!(failure.message, "no running VS Code agent host was found");

    let gone = chatpipe_transport::PipeName::new("agent-host-test-gone").unwrap().address();
    wrong.register(data.path(), json!({ "endpoint": { "type": "socket", "path": gone.as_str() } }));
    let right = Peer::start().await;
    right.register(data.path(), json!({ "type": "standalone" }));
    assert_eq!(backend.list().await.unwrap().len(), 1);
    assert!(backend.attach(&chat_id()).await.is_ok());
    assert!(backend.diagnose().await.iter().all(|check| check.result.is_ok()));
}

#[tokio::test]
async fn a_named_pipe_address_may_end_in_a_token() {
    let peer = Peer::start_on_pipe();
    let path = peer.endpoint["path"].as_str().unwrap();
    assert_eq!(named(&format!("{path}?tkn={TOKEN}")).list().await.unwrap().len(), 1);
    assert!(named(path).list().await.unwrap_err().hint.contains("?tkn="));
}

#[tokio::test]
async fn no_failure_or_check_shows_the_token() {
    let peer = Peer::start().await;
    let url = peer.url();
    for (address, expected) in [
        (url.clone(), None),
        (format!("{url}-not"), Some(FailureKind::Unreachable)),
        (url.replace("ws:", "wss:"), Some(FailureKind::InvalidInput)),
        (url.replace("?tkn", "?a=b&tkn"), Some(FailureKind::Unreachable)),
    ] {
        let backend = named(&address);
        let (listed, checks) = (backend.list().await, backend.diagnose().await);
        assert_eq!(listed.as_ref().err().map(|failure| failure.kind), expected, "{address}");
        assert!(!format!("{listed:?} {checks:?}").contains(TOKEN));
    }
}

#[tokio::test]
async fn a_host_of_another_protocol_version_is_unsupported() {
    let peer = Peer::start().await;
    for version in ["0.7.0", "2.0.0"] {
        peer.script().version = version;
        assert_eq!(refusal(&peer.backend()).await.kind, FailureKind::UnsupportedHost);
    }
}

#[tokio::test]
async fn the_chat_is_attached_in_the_host_that_lists_it_and_only_that_host_can_disown_it() {
    let data = tempfile::tempdir().unwrap();
    let (other, own) = (Peer::start().await, Peer::start().await);
    other.script().sessions = vec![summary("copilotcli:/another")];
    other.script().states.remove(SESSION);
    other.register(data.path(), json!({}));
    let entry = own.register(data.path(), json!({ "type": "standalone" }));
    let backend = searching(data.path());
    backend.attach(&chat_id()).await.unwrap();

    fs::remove_file(entry).unwrap();
    assert_eq!(refusal(&backend).await.kind, FailureKind::Unreachable);
    assert_eq!(other.script().subscribed, [""; 0]);
}

#[tokio::test]
async fn an_open_chat_is_unknown_only_when_a_sound_listing_lacks_it() {
    let peer = Peer::start().await;
    let backend = peer.backend();
    backend.attach(&chat_id()).await.unwrap();
    peer.script().states.remove(SESSION);
    let another = || vec![summary("copilotcli:/another")];
    for (sessions, provider, expected) in [
        (vec![summary(SESSION)], "copilotcli", FailureKind::Unreachable),
        (vec![], "copilotcli", FailureKind::Unreachable),
        (another(), "claude", FailureKind::Unreachable),
        (another(), "copilotcli", FailureKind::UnknownChat),
    ] {
        peer.script().sessions = sessions;
        peer.set(ROOT, json!({ "agents": [{ "provider": provider, "models": [] }] }));
        let failure = refusal(&backend).await;
        assert_eq!(failure.kind, expected);
        assert!(!failure.message.contains("stack"));
    }
}

#[tokio::test]
async fn a_grant_does_not_follow_the_default_chat_to_another() {
    let peer = Peer::start().await;
    let backend = peer.backend();
    backend.attach(&chat_id()).await.unwrap();
    let other = "ahp-chat://other/Y29waWxvdGNsaTovczE";
    peer.set(other, json!({ "status": 1, "turns": [] }));
    peer.set(SESSION, json!({ "defaultChat": other, "chats": [{ "resource": other }] }));
    for backend in [backend, peer.backend()] {
        assert_eq!(refusal(&backend).await.kind, FailureKind::UnknownChat);
    }
}
