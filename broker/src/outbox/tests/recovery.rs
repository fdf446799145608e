//! Crashes, lost connections and a store that fails.

use super::*;

fn resuming() -> OpenOptions {
    OpenOptions { resume: true, ..OpenOptions::default() }
}

#[test]
fn leftovers_wait_for_the_user_or_for_resume() {
    let mut rig = Rig::busy(OpenOptions { allow: vec!["ci".into()], ..OpenOptions::default() });
    rig.send(json!({ "text": "left", "id": "x" }));
    rig.send_as("stranger", "never approved");
    let mut rig = rig.crash(allowing_all());
    rig.set(Activity::Free);
    assert_eq!(rig.send(json!({ "text": "left", "id": "x" })), "duplicate");
    assert_eq!((rig.turns.len(), rig.reviews()), (0, vec![ReviewReason::Leftover; 2]));

    let mut rig = rig.crash(resuming());
    rig.set(Activity::Free);
    rig.finish(Outcome::Delivered);
    assert_eq!((rig.sent(), rig.holds()), (vec![vec!["left"]], vec![HoldReason::Approval]));
    assert_eq!(rig.state().prompts[0].preview, "never approved");
}

#[test]
fn a_turn_in_flight_is_traced_and_never_sent_on_a_guess() {
    for (found, turns, reviews) in [
        (Outcome::Delivered, 1, vec![]),
        (Outcome::Uncertain("not found".into()), 1, vec![ReviewReason::Uncertain]),
        (Outcome::NotSent("withdrawn".into()), 2, vec![]),
    ] {
        let mut rig = Rig::new(allowing_all());
        rig.send("in flight");
        let mut rig = rig.crash(resuming());
        rig.set(Activity::NotReady);
        assert!(rig.traces.is_empty(), "a chat that is loading has no history yet");
        rig.set(Activity::Free);
        rig.act(|outbox, now| outbox.handle_chat(now, None));
        rig.finish(Outcome::Lost);
        rig.set(Activity::Free);
        assert_eq!(rig.traces, vec![rig.turns[0].marker.clone(); 2]);
        rig.finish(found);
        assert_eq!((rig.turns.len(), rig.reviews()), (turns, reviews));
    }
}

#[test]
fn a_store_that_fails_refuses_new_messages_and_loses_none() {
    let mut rig = Rig::new(allowing_all());
    rig.send(json!({ "text": "in flight", "wait": "delivered" }));
    rig.send(json!({ "text": "held", "topic": "t" }));
    rig.outbox.store.set_failing(true);
    assert_eq!(rig.send(json!({ "text": "refused", "topic": "t" })), "QueueFull");
    rig.finish(Outcome::Delivered);
    rig.wait(MINUTE);
    assert_eq!(rig.holds(), [HoldReason::Sending, HoldReason::Store]);
    assert!(rig.state().problem.unwrap().hint.contains("Nothing was lost"));

    rig.outbox.store.set_failing(false);
    rig.wait(MINUTE);
    assert_eq!((rig.word(0), rig.state().problem), ("delivered".into(), None));
    assert_eq!(rig.sent(), [["in flight"], ["held"]]);
}
