//! Batching, holds, repeats, topics and expiry.

use chatpipe_schema::Mode;

use super::*;
use crate::backend::Standing;

#[test]
fn a_free_chat_gets_its_message_in_the_same_step() {
    let mut rig = Rig::new(allowing_all());
    assert_eq!(rig.send("build failed"), "accepted");
    assert!(!rig.last_reply().unwrap().queued);
    assert_eq!(rig.sent(), [["build failed"]]);
    assert_eq!(rig.turns[0].row, "ci: build failed");

    rig.send("behind the first");
    assert!(rig.last_reply().unwrap().queued);
    rig.finish(Outcome::Delivered);
    rig.finish(Outcome::Delivered);
    rig.wait(MINUTE);
    assert_eq!(rig.outbox.poll_timeout(), None, "an idle outbox sets no timer");
}

#[test]
fn held_messages_go_as_one_turn_in_order() {
    let mut rig = Rig::busy(allowing_all());
    let texts: Vec<_> = (0..100).map(|number| format!("message {number}")).collect();
    texts.iter().for_each(|text| assert_eq!(rig.send(&**text), "accepted"));
    rig.set(Activity::Free);
    rig.finish(Outcome::Delivered);
    assert_eq!(rig.sent(), [texts]);
    assert_eq!(rig.turns[0].row, "ci: 100 messages, latest: message 99");
}

#[test]
fn a_turn_takes_only_what_fits_and_nothing_overtakes() {
    let mut rig = Rig::busy(limited(json!({ "maxTextBytes": 10 })));
    for text in ["aaaa", "bbbb", "cccc", "d"] {
        rig.send(text);
    }
    rig.set(Activity::Free);
    rig.finish(Outcome::Delivered);
    assert_eq!(rig.sent(), [["aaaa", "bbbb"], ["cccc", "d"]]);
}

#[test]
fn each_state_holds_and_only_some_yield_to_deliver_now() {
    type Case = (fn(&mut Rig), HoldReason, bool);
    let cases: [Case; 13] = [
        (|rig| rig.set(Activity::Busy), HoldReason::Busy, false),
        (|rig| rig.set(Activity::NeedsInput), HoldReason::NeedsInput, false),
        (|rig| rig.set(Activity::NotReady), HoldReason::NotReady, false),
        (|rig| rig.set(Activity::Stopped), HoldReason::Stopped, true),
        (|rig| rig.set(Activity::Failed), HoldReason::Failed, true),
        (|rig| rig.update(|chat| chat.user_queue = true), HoldReason::UserQueue, false),
        (|rig| rig.update(|chat| chat.auto_approve = true), HoldReason::AutoApprove, false),
        (|rig| rig.update(|chat| chat.standing = Standing::Archived), HoldReason::Archived, false),
        (|rig| rig.update(|chat| chat.rollbacks = 1), HoldReason::Rewound, true),
        (
            |rig| {
                ["a", "b"]
                    .into_iter()
                    .for_each(|it| rig.update(|chat| chat.folders = vec![it.into()]))
            },
            HoldReason::Rewound,
            true,
        ),
        (|rig| rig.act(|it, now| it.handle_chat(now, None)), HoldReason::Unreachable, false),
        (|rig| rig.act(|it, now| it.pause(now, true)), HoldReason::Paused, true),
        (|rig| rig.act(|it, now| it.pause_all(now, true)), HoldReason::Paused, true),
    ];
    for (enter, reason, yields) in cases {
        for is_forced in [false, true] {
            let mut rig = Rig::new(allowing_all());
            enter(&mut rig);
            rig.send("held");
            rig.wait(24 * 60 * MINUTE);
            assert!(rig.last_reply().unwrap().queued);
            assert_eq!((rig.holds(), rig.turns.len()), (vec![reason], 0));
            if is_forced {
                rig.deliver_now();
                assert_eq!(rig.turns.len(), usize::from(yields), "{reason:?}");
            } else {
                rig.update(|chat| *chat = ChatState::default());
                rig.act(|outbox, now| (outbox.pause(now, false), outbox.pause_all(now, false)));
                assert_eq!(rig.sent(), [["held"]], "{reason:?}");
            }
        }
    }
}

#[test]
fn stop_takes_back_an_earlier_deliver_now() {
    let mut rig = Rig::busy(allowing_all());
    rig.send("held");
    rig.deliver_now();
    rig.set(Activity::Stopped);
    assert_eq!(rig.holds(), [HoldReason::Stopped]);
}

#[test]
fn the_wake_budget_renews_with_the_user_or_the_hour() {
    let mut rig = Rig::new(limited(json!({ "wakeBudget": 2 })));
    let wake = |rig: &mut Rig, text: &str| {
        rig.send(text);
        rig.finish(Outcome::Delivered);
    };
    ["1", "2", "3"].into_iter().for_each(|text| wake(&mut rig, text));
    assert_eq!((rig.holds(), rig.turns.len()), (vec![HoldReason::WakeBudget], 2));
    rig.update(|chat| chat.user_turns += 1);
    rig.finish(Outcome::Delivered);
    ["4", "5"].into_iter().for_each(|text| wake(&mut rig, text));
    rig.wait(59 * MINUTE);
    assert_eq!(rig.turns.len(), 4);
    rig.wait(MINUTE);
    assert_eq!(rig.sent()[4], ["5"]);
}

#[test]
fn an_id_is_remembered_for_a_day_with_its_content() {
    let mut rig = Rig::busy(allowing_all());
    let message = json!({ "text": "one", "id": "x" });
    assert_eq!(rig.send(message.clone()), "accepted");
    assert_eq!(rig.send(message.clone()), "duplicate");
    assert_eq!(rig.send(json!({ "text": "two", "id": "x" })), "IdConflict");
    assert_eq!(rig.send(json!({ "text": "one", "id": "x", "wait": "delivered" })), "waiting");
    assert_eq!(rig.send_as("other", message.clone()), "accepted");
    rig.set(Activity::Free);
    rig.finish(Outcome::Delivered);
    assert_eq!((rig.word(3), rig.sent()), ("delivered".into(), vec![vec!["one", "one"]]));

    rig.wait(23 * 60 * MINUTE);
    let mut rig = rig.crash(allowing_all());
    assert_eq!(rig.send(message.clone()), "duplicate");
    assert_eq!(rig.send(json!({ "text": "one", "id": "x", "label": "new" })), "IdConflict");
    rig.wait(60 * MINUTE);
    assert_eq!(rig.send(message), "accepted");
}

#[test]
fn the_same_message_within_five_seconds_is_a_duplicate() {
    let mut rig = Rig::new(allowing_all());
    rig.send("same");
    let id = rig.last_reply().unwrap().id;
    rig.finish(Outcome::Delivered);
    rig.wait(5000);
    assert_eq!((rig.send("same"), rig.last_reply().unwrap().id), ("duplicate".into(), id));
    assert_eq!(rig.send_as("other", "same"), "accepted");
    rig.wait(1);
    for text in ["same", "different", "same"] {
        assert_eq!(rig.send(text), "accepted");
    }
}

#[test]
fn a_message_that_failed_makes_no_later_one_a_duplicate() {
    let mut rig = Rig::new(allowing_all());
    rig.send("same");
    rig.finish(Outcome::Uncertain("the turn failed".into()));
    assert_eq!(rig.send("same"), "accepted");
    rig.finish(Outcome::Delivered);

    let refused = json!({ "text": "t", "id": "x", "wait": "delivered" });
    rig.send(refused.clone());
    rig.finish(Outcome::Refused("no system rows".into()));
    assert_eq!(rig.word(2), "Unsupported");
    assert_eq!(rig.send(refused), "waiting");
    assert_eq!((rig.turns.len(), rig.reviews()), (4, vec![ReviewReason::Uncertain]));
}

#[test]
fn an_uncertain_id_is_never_sent_again() {
    let mut rig = Rig::new(allowing_all());
    rig.send(json!({ "text": "t", "id": "x", "wait": "delivered", "ttlSeconds": 1 }));
    rig.finish(Outcome::Uncertain("the turn failed".into()));
    rig.wait(MINUTE);
    assert_eq!(rig.word(0), "Uncertain");
    assert_eq!(rig.send(json!({ "text": "t", "id": "x" })), "Uncertain");
    rig.deliver_now();
    assert_eq!((rig.turns.len(), rig.reviews()), (1, vec![ReviewReason::Uncertain]));
}

#[test]
fn a_topic_replaces_only_that_clients_held_message() {
    let mut rig = Rig::new(allowing_all());
    rig.send(json!({ "text": "in flight", "topic": "t" }));
    rig.send(json!({ "text": "old", "topic": "t", "id": "old", "wait": "delivered" }));
    rig.send("between");
    rig.send_as("other", json!({ "text": "theirs", "topic": "t" }));
    assert_eq!(rig.send(json!({ "text": "new", "topic": "t" })), "accepted");
    assert_eq!(rig.word(1), "replaced");
    assert_eq!(rig.send(json!({ "text": "old", "topic": "t", "id": "old" })), "duplicate");
    rig.finish(Outcome::Delivered);
    assert_eq!(rig.sent()[1], ["between", "theirs", "new"]);
}

#[test]
fn an_expired_or_discarded_id_may_be_tried_again() {
    let mut rig = Rig::busy(allowing_all());
    let message = json!({ "text": "t", "id": "x", "ttlSeconds": 60, "wait": "delivered" });
    rig.send(message.clone());
    rig.wait(MINUTE - 1);
    assert_eq!(rig.word(0), "waiting");
    rig.wait(1);
    assert_eq!(rig.word(0), "Expired");

    rig.send(message.clone());
    let key = rig.state().held[0].key;
    rig.act(|outbox, now| outbox.discard(now, &[key, key])).unwrap();
    assert_eq!(rig.word(1), "Discarded");

    rig.send(message);
    // A machine that slept through the deadline wakes with no timer having fired.
    rig.now += 2 * MINUTE;
    rig.set(Activity::Free);
    assert_eq!((rig.word(2), rig.turns.len()), ("Expired".into(), 0));
}

#[test]
fn a_steer_skips_only_the_busy_hold_and_otherwise_goes_as_queued() {
    let options = || OpenOptions { allow_steering: vec!["ci".into()], ..allowing_all() };
    type Case = (fn(&mut ChatState), Mode);
    let cases: [Case; 6] = [
        (|_| (), Mode::Steering),
        (|chat| chat.steering_room = false, Mode::Queued),
        (|chat| chat.user_queue = true, Mode::Queued),
        (|chat| chat.auto_approve = true, Mode::Queued),
        (|chat| chat.activity = Activity::NeedsInput, Mode::Queued),
        (|chat| chat.activity = Activity::Free, Mode::Queued),
    ];
    for (change, mode) in cases {
        let mut rig = Rig::busy(options());
        rig.update(|chat| chat.steering_room = true);
        rig.update(change);
        rig.send(json!({ "text": "steer", "mode": "steering" }));
        assert_eq!(rig.last_reply().unwrap().mode, mode);
        assert!(rig.turns.iter().all(|turn| turn.mode == mode));
    }

    let mut rig = Rig::busy(options());
    rig.update(|chat| chat.steering_room = true);
    rig.send("queued");
    rig.send(json!({ "text": "steer", "mode": "steering", "wait": "delivered" }));
    rig.finish(Outcome::NotSent("Stop dropped it".into()));
    rig.set(Activity::Free);
    rig.finish(Outcome::Delivered);
    assert_eq!(rig.sent(), [vec!["steer"], vec!["queued", "steer"]]);
    assert_eq!(rig.last_reply().unwrap().mode, Mode::Queued);
}

#[test]
fn a_host_that_keeps_declining_is_asked_ever_more_slowly_and_costs_no_budget() {
    let mut rig = Rig::new(limited(json!({ "wakeBudget": 1 })));
    rig.send("t");
    let mut waits = Vec::new();
    for attempt in 1..=4 {
        rig.finish(Outcome::NotSent("busy after all".into()));
        let declined = rig.now;
        while rig.turns.len() == attempt {
            rig.wait(50);
        }
        waits.push(rig.now - declined);
    }
    assert_eq!(waits, [0, 250, 500, 1000]);
}

#[test]
fn the_text_of_a_delivered_message_leaves_the_store_but_can_be_viewed() {
    let mut rig = Rig::new(allowing_all());
    let attached = json!([{ "kind": "terminal", "name": "make", "text": "\x1b[1mfailed" }]);
    rig.send(json!({ "text": "line\nmore", "attachedContext": attached }));
    rig.finish(Outcome::Delivered);
    let view = rig.outbox.view(rig.state().delivered[0].key).unwrap();
    assert_eq!(view.unwrap(), "line\nmore\n\n[attached: make]\nfailed");
    assert!(rig.outbox.store.rows().unwrap().is_empty());
    let events: Vec<_> = rig.audit.iter().map(|entry| &*entry.event).collect();
    assert_eq!(events, ["accepted", "handedOver", "delivered"]);
}
