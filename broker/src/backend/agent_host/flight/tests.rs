//! What a flight does as time passes.

use serde_json::{Value, json};

use super::*;
use crate::backend::agent_host::{choices::Memory, mirror::Snapshots, protocol::Root};

/// A flight, and a chat with the fields that `fields` makes of the flight's pending message.
fn flight_in(fields: impl Fn(Value) -> Value) -> (Flight, Mirror) {
    let marker = Marker::random();
    let text = format!("[x]\nchatpipe turn {marker}");
    let message = json!({ "text": text, "origin": { "kind": "systemNotification" } });
    let mut chat = fields(json!({ "id": "ours", "message": message }));
    (chat["status"], chat["turns"], chat["provider"]) = (json!(1), json!([]), json!("copilotcli"));
    let snapshots = Snapshots {
        root: (Root { agents: Vec::new(), config: Default::default() }, 0),
        session: Default::default(),
        chat: (serde_json::from_str(&chat.to_string()).unwrap(), 0),
    };
    (Flight::new(marker, Some(1)), Mirror::new(String::new(), Memory::default(), snapshots))
}

/// What the flight does once its deadline comes, if nothing has happened by then.
fn step_after_silence(fields: impl Fn(Value) -> Value) -> Step {
    let (mut flight, mirror) = flight_in(fields);
    assert!(matches!(flight.poll(&mirror, Instant::now()), Step::Wait));
    flight.poll(&mirror, flight.deadline.expect("the wait ends"))
}

#[test]
fn a_host_that_never_echoes_is_hung_up_on() {
    assert!(matches!(step_after_silence(|_| json!({})), Step::HangUp));
}

#[test]
fn a_message_that_an_idle_chat_never_starts_is_withdrawn() {
    for step in [
        step_after_silence(|ours| json!({ "queuedMessages": [ours] })),
        step_after_silence(|ours| json!({ "steeringMessage": ours })),
    ] {
        let Step::Dispatch(action) = step else { panic!("nothing is dispatched") };
        assert!(matches!(*action, StateAction::ChatPendingMessageRemoved(_)));
    }
}

#[test]
fn a_steer_that_stop_drops_may_be_sent_again_only_if_it_had_time_to_arrive() {
    for (age, may_be_sent_again) in [(Duration::from_millis(40), false), (STEER_TRANSIT, true)] {
        let running = json!({ "id": "t", "message": { "text": "", "origin": { "kind": "user" } } });
        let (mut flight, mut mirror) =
            flight_in(|ours| json!({ "activeTurn": running, "steeringMessage": ours }));
        let start = Instant::now();
        assert!(matches!(flight.poll(&mirror, start), Step::Wait));
        mirror.turns.end("t", Ending::Stopped);
        mirror.turns.remove_pending("ours", true);
        let Step::Done(outcome) = flight.poll(&mirror, start + age) else { panic!("it waits") };
        assert_eq!(matches!(outcome, Outcome::NotSent(_)), may_be_sent_again, "{outcome:?}");
    }
}
