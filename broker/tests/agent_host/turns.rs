//! What becomes of a turn when the host loses a race, misbehaves or goes away.

use chatpipe_broker::{
    backend::{Activity, ChatLink, Outcome, Turn},
    marker::Marker,
};
use chatpipe_schema::Mode;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use crate::{
    peer::{CHAT, Peer, SESSION, merge, patiently},
    state::{agents, answered, users},
};

const MARKER: &str = "0123456789abcdef";
const TEXT: &str = "[CI notification: red]\nchatpipe turn 0123456789abcdef. red";

fn hand_over(link: &ChatLink, mode: Mode) -> JoinHandle<Outcome> {
    let turn = Turn {
        marker: Marker::parse(MARKER).unwrap(),
        text: TEXT.into(),
        row: "CI: *red*".into(),
        mode,
        attachments: Vec::new(),
        messages: Vec::new(),
        forced: false,
        auto_approve_accepted: false,
    };
    let port = link.port.clone();
    tokio::spawn(async move { port.hand_over(turn).await })
}

fn trace(link: &ChatLink) -> JoinHandle<Outcome> {
    let port = link.port.clone();
    tokio::spawn(async move { port.trace(&Marker::parse(MARKER).unwrap()).await })
}

/// The outcome's name.
async fn fate(flight: JoinHandle<Outcome>) -> String {
    let outcome = format!("{:?}", patiently(flight).await.unwrap());
    outcome.split('(').next().unwrap().to_owned()
}

fn start_turn(peer: &Peer, id: &str, pending: &Value) {
    let (message, pending_id) = (&pending["message"], &pending["id"]);
    let action = json!({
        "type": "chat/turnStarted", "turnId": id, "message": message, "queuedMessageId": pending_id,
    });
    peer.emit(CHAT, action);
}

fn start_users_turn(peer: &Peer) {
    start_turn(peer, "t", &json!({ "message": users("hello") }));
}

/// Echoes the next action, and returns it.
async fn accept(peer: &mut Peer) -> Value {
    let echo = peer.dispatched().await;
    peer.emit_envelope(echo.clone());
    echo["action"].clone()
}

fn about_turn(kind: &str, fields: Value) -> Value {
    let mut action = json!({ "type": kind, "turnId": "t" });
    merge(&mut action, fields);
    action
}

#[tokio::test]
async fn the_offer_is_a_signed_pending_message_with_the_users_agent() {
    let mut peer = Peer::start().await;
    let mut draft = users("half a thought");
    draft["agent"] = json!({ "uri": "file:///a.agent.md" });
    peer.set(CHAT, json!({ "draft": draft }));
    peer.set(SESSION, json!({ "customizations": agents("file:///a.agent.md") }));
    let link = peer.attach().await;
    let _flight = hand_over(&link, Mode::Queued);
    let message = json!({
        "text": TEXT,
        "origin": { "kind": "systemNotification" },
        "agent": { "uri": "file:///a.agent.md" },
        "_meta": { "vscode.chat.systemInitiatedLabel": r"CI\: \*red\*" },
    });
    let id = format!("chatpipe-{MARKER}");
    let offer =
        json!({ "type": "chat/pendingMessageSet", "kind": "queued", "id": id, "message": message });
    assert_eq!(accept(&mut peer).await, offer);
}

#[tokio::test]
async fn only_the_models_answer_proves_delivery() {
    let part = |kind| about_turn("chat/responsePart", json!({ "part": { "kind": kind } }));
    let usage = || about_turn("chat/usage", json!({ "usage": {} }));
    let bare = |kind| about_turn(kind, json!({}));
    let error = || about_turn("chat/error", json!({ "part": { "kind": "error" } }));
    for (events, expected) in [
        (vec![part("markdown"), error()], "Delivered"),
        (vec![bare("chat/toolCallStart")], "Delivered"),
        (vec![bare("chat/reasoning")], "Delivered"),
        (vec![usage(), bare("chat/turnComplete")], "Delivered"),
        (vec![bare("chat/turnComplete")], "Uncertain"),
        (vec![part("systemNotification"), usage(), error()], "Uncertain"),
        (vec![bare("chat/turnCancelled")], "Uncertain"),
        (
            vec![json!({ "type": "chat/delta", "turnId": "earlier" }), bare("chat/truncated")],
            "Uncertain",
        ),
        (
            vec![about_turn("chat/turnStarted", json!({ "message": users("me first") }))],
            "Uncertain",
        ),
    ] {
        let mut peer = Peer::start().await;
        let link = peer.attach().await;
        let flight = hand_over(&link, Mode::Queued);
        let offer = accept(&mut peer).await;
        start_turn(&peer, "t", &offer);
        events.iter().for_each(|event| peer.emit(CHAT, event.clone()));
        assert_eq!(fate(flight).await, expected, "{events:?}");
    }
}

#[tokio::test]
async fn a_chat_that_is_not_free_is_offered_nothing() {
    let mut peer = Peer::start().await;
    let link = peer.attach().await;
    start_users_turn(&peer);
    peer.state(&link).await;
    assert_eq!(fate(hand_over(&link, Mode::Queued)).await, "NotSent");
    peer.assert_nothing_dispatched();
}

#[tokio::test]
async fn a_turn_that_loses_the_race_to_the_user_is_withdrawn() {
    for starts_anyway in [false, true] {
        let mut peer = Peer::start().await;
        let link = peer.attach().await;
        let flight = hand_over(&link, Mode::Queued);
        let offer = peer.dispatched().await;
        start_users_turn(&peer);
        peer.emit_envelope(offer.clone());
        let removal = peer.dispatched().await;
        let id = &offer["action"]["id"];
        let expected = json!({ "type": "chat/pendingMessageRemoved", "kind": "queued", "id": id });
        assert_eq!(removal["action"], expected);
        if starts_anyway {
            peer.emit(CHAT, about_turn("chat/turnComplete", json!({})));
            start_turn(&peer, "ours", &offer["action"]);
        }
        peer.emit_envelope(removal);
        peer.emit(CHAT, json!({ "type": "chat/delta", "turnId": "ours" }));
        assert_eq!(fate(flight).await, if starts_anyway { "Delivered" } else { "NotSent" });
        assert_eq!(link.states.borrow().activity, Activity::Busy);
    }
}

#[tokio::test]
async fn a_rejected_offer_is_refused() {
    let mut peer = Peer::start().await;
    let link = peer.attach().await;
    let flight = hand_over(&link, Mode::Queued);
    let mut echo = peer.dispatched().await;
    echo["rejectionReason"] = "clients send user messages".into();
    peer.emit_envelope(echo);
    let refused = Outcome::Refused("VS Code refused it: clients send user messages".into());
    assert_eq!(patiently(flight).await.unwrap(), refused);
}

#[tokio::test]
async fn a_host_that_drops_the_signature_has_the_turn_taken_back_and_gets_no_other() {
    for (starts, expected) in [(false, "Refused"), (true, "Uncertain")] {
        let mut peer = Peer::start().await;
        let link = peer.attach().await;
        let flight = hand_over(&link, Mode::Queued);
        let mut echo = peer.dispatched().await;
        echo["action"]["message"]["origin"]["kind"] = "user".into();
        peer.emit_envelope(echo.clone());
        if starts {
            start_turn(&peer, "t", &echo["action"]);
        }
        assert_eq!(accept(&mut peer).await["type"], "chat/pendingMessageRemoved");
        if starts {
            assert_eq!(accept(&mut peer).await["type"], "chat/turnCancelled");
        }
        assert_eq!(fate(flight).await, expected);
        assert_eq!(fate(hand_over(&link, Mode::Queued)).await, "Refused");
        peer.assert_nothing_dispatched();
    }
}

#[tokio::test]
async fn a_steer_that_joins_the_turn_in_place_is_delivered_by_the_next_output() {
    let mut peer = Peer::start().await;
    let running = json!({ "id": "t", "message": users("hello") });
    peer.set(CHAT, json!({ "provider": "claude", "activeTurn": running }));
    let link = peer.attach().await;
    let flight = hand_over(&link, Mode::Steering);
    let offer = accept(&mut peer).await;
    assert_eq!(offer["kind"], "steering");
    peer.emit(CHAT, about_turn("chat/delta", json!({})));
    peer.emit(
        CHAT,
        json!({ "type": "chat/pendingMessageRemoved", "kind": "steering", "id": offer["id"] }),
    );
    peer.state(&link).await;
    assert!(!flight.is_finished());
    peer.emit(CHAT, about_turn("chat/delta", json!({})));
    assert_eq!(fate(flight).await, "Delivered");
}

#[tokio::test]
async fn a_connection_that_ends_loses_the_turn_in_flight_and_takes_no_other() {
    let mut peer = Peer::start().await;
    let link = peer.attach().await;
    let flight = hand_over(&link, Mode::Queued);
    peer.dispatched().await;
    peer.hang_up();
    assert_eq!(fate(flight).await, "Lost");
    assert!(link.states.has_changed().is_err());
    assert_eq!(fate(hand_over(&link, Mode::Queued)).await, "NotSent");
    assert_eq!(fate(trace(&link)).await, "Lost");
}

#[tokio::test]
async fn a_trace_reads_the_turns_fate_from_history() {
    let unanswered = |state| json!({ "id": "t", "message": users(TEXT), "state": state });
    let later = (0..500).map(|_| answered(users("more")));
    for (turns, expected) in [
        ([answered(users(TEXT))].into_iter().chain(later).collect(), "Delivered"),
        (vec![unanswered("error")], "Uncertain"),
        (vec![unanswered("cancelled")], "Uncertain"),
        (vec![unanswered("complete")], "Uncertain"),
        (vec![answered(users(&format!("what is\n{TEXT}")))], "Uncertain"),
        (vec![], "Uncertain"),
    ] {
        let peer = Peer::start().await;
        peer.set(CHAT, json!({ "turns": turns }));
        assert_eq!(fate(trace(&peer.attach().await)).await, expected);
    }
}

#[tokio::test]
async fn a_traced_turn_is_withdrawn_from_the_queue_but_not_from_a_stopped_one() {
    let mut peer = Peer::start().await;
    let queue =
        json!([{ "id": "a", "message": users("next") }, { "id": "b", "message": users(TEXT) }]);
    let stopped = json!({ "id": "t", "message": users("hello"), "state": "cancelled" });
    peer.set(CHAT, json!({ "turns": [stopped], "queuedMessages": queue }));
    let link = peer.attach().await;
    let flight = trace(&link);
    assert!(peer.state(&link).await.user_queue);
    peer.state(&link).await;
    peer.assert_nothing_dispatched();

    start_users_turn(&peer);
    assert_eq!(accept(&mut peer).await["id"], "b");
    assert_eq!(fate(flight).await, "NotSent");
}
