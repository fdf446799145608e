//! The gates that the user's answers open.

use chatpipe_schema::{
    Mode,
    control::{Answer, PromptKind},
};

use super::*;

impl Rig {
    fn questions(&self) -> Vec<(PromptKind, String)> {
        self.state().prompts.into_iter().map(|prompt| (prompt.kind, prompt.client)).collect()
    }

    fn reply_to_first(&mut self, answer: Answer) {
        let id = self.state().prompts[0].id;
        self.act(|outbox, now| outbox.answer_prompt(now, id, answer)).unwrap();
    }
}

fn allowing(client: &str) -> OpenOptions {
    OpenOptions { allow: vec![client.into()], ..OpenOptions::default() }
}

#[test]
fn a_new_client_is_held_asked_about_once_and_never_rides_along() {
    let mut rig = Rig::busy(allowing("known"));
    assert_eq!(rig.send("first\nsecond line"), "awaitingApproval");
    assert_eq!(rig.send("another"), "awaitingApproval");
    assert_eq!(rig.send_as("known", "fine"), "accepted");
    rig.set(Activity::Free);
    rig.finish(Outcome::Delivered);
    rig.deliver_now();
    assert_eq!(rig.sent(), [["fine"]]);
    assert_eq!(rig.questions(), [(PromptKind::Client, "ci".into())]);
    assert_eq!(rig.state().prompts[0].preview, "first second line");

    rig.reply_to_first(Answer::Allow);
    assert_eq!(rig.sent()[1], ["first\nsecond line", "another"]);
}

#[test]
fn only_always_and_never_outlive_the_channel() {
    for (answer, at_once, later, after_restart) in [
        (Answer::Allow, "accepted", "accepted", "awaitingApproval"),
        (Answer::Always, "accepted", "accepted", "accepted"),
        (Answer::NotNow, "Denied", "awaitingApproval", "awaitingApproval"),
        (Answer::Never, "Denied", "Denied", "Denied"),
    ] {
        let mut rig = Rig::busy(OpenOptions::default());
        rig.send(json!({ "text": "1", "wait": "delivered" }));
        rig.reply_to_first(answer);
        if at_once == "Denied" {
            assert_eq!((rig.word(0), rig.reviews()), (at_once.into(), vec![ReviewReason::Denied]));
        }
        assert_eq!(rig.send("2"), at_once);
        rig.wait(10 * MINUTE);
        assert_eq!(rig.send("3"), later);
        assert_eq!(rig.crash(OpenOptions::default()).send("4"), after_restart);
    }
}

#[test]
fn waiting_clients_are_capped_until_their_messages_are_gone() {
    let mut rig = Rig::new(OpenOptions::default());
    for number in 0..8 {
        rig.send_as(&format!("client {number}"), json!({ "text": "t", "ttlSeconds": 1 }));
    }
    assert_eq!((rig.send("ninth"), rig.questions().len()), ("QueueFull".into(), 8));
    rig.wait(1000);
    assert_eq!((rig.send("ninth"), rig.questions().len()), ("awaitingApproval".into(), 1));
}

#[test]
fn allowing_a_commands_clients_does_not_allow_callers() {
    let mut rig = Rig::new(allowing_all());
    let ticket = rig.request(&sender("server", Route::Caller), "result");
    rig.wait(MINUTE);
    assert_eq!((rig.word(ticket), rig.turns.len()), ("awaitingApproval".into(), 0));
}

#[test]
fn steering_is_approved_separately_and_never_for_good() {
    let steer = |rig: &mut Rig, text: &str| {
        rig.update(|chat| (chat.activity, chat.steering_room) = (Activity::Busy, true));
        rig.send(json!({ "text": text, "mode": "steering" }));
        rig.last_reply().unwrap().mode
    };
    let mut rig = Rig::new(OpenOptions::default());
    assert_eq!(steer(&mut rig, "1"), Mode::Queued);
    rig.reply_to_first(Answer::Always);
    assert_eq!((steer(&mut rig, "2"), rig.turns.len()), (Mode::Queued, 0));
    assert_eq!(rig.questions(), [(PromptKind::Steering, "ci".into())]);
    rig.reply_to_first(Answer::Always);
    assert_eq!((steer(&mut rig, "3"), rig.sent()), (Mode::Steering, vec![vec!["3"]]));
    rig.finish(Outcome::Delivered);
    assert_eq!(steer(&mut rig.crash(OpenOptions::default()), "4"), Mode::Queued);
}

#[test]
fn a_chat_that_starts_approving_tools_is_not_woken_until_the_user_agrees() {
    let mut rig = Rig::busy(allowing_all());
    rig.send("held");
    rig.update(|chat| (chat.activity, chat.auto_approve) = (Activity::Free, true));
    assert_eq!(rig.questions(), [(PromptKind::AutoApprove, String::new())]);
    rig.reply_to_first(Answer::NotNow);
    assert_eq!((rig.questions(), rig.holds()), (vec![], vec![HoldReason::AutoApprove]));
    rig.deliver_now();
    assert!(rig.turns.is_empty());
    rig.reply_to_first(Answer::Allow);
    assert!(rig.turns[0].auto_approve_accepted);
}

#[test]
fn withdrawing_an_approval_holds_that_clients_messages_again() {
    let mut rig = Rig::busy(allowing("ci"));
    rig.send("held");
    rig.act(|outbox, now| outbox.withdraw(now, "ci")).unwrap();
    rig.set(Activity::Free);
    assert_eq!(rig.holds(), [HoldReason::Approval]);
    assert_eq!(rig.questions(), [(PromptKind::Client, "ci".into())]);
}

#[test]
fn a_dead_credential_takes_its_approvals_and_messages_with_it() {
    let mut rig = Rig::new(OpenOptions::default());
    rig.send("in flight");
    rig.reply_to_first(Answer::Always);
    rig.send(json!({ "text": "held", "wait": "delivered" }));
    rig.act(|outbox, now| outbox.revoke_credential(now, true)).unwrap();
    rig.finish(Outcome::NotSent("busy after all".into()));
    assert_eq!(rig.word(1), "ChannelClosed");
    assert_eq!(rig.send("new"), "awaitingApproval");

    let mut rig = rig.crash(OpenOptions { resume: true, ..allowing_all() });
    rig.set(Activity::Free);
    assert_eq!((rig.turns.len(), rig.reviews()), (1, vec![ReviewReason::Revoked; 2]));
    let key = rig.state().review[1].key;
    rig.act(|outbox, now| outbox.deliver_now(now, Some(&[key]))).unwrap();
    assert_eq!(rig.sent()[1], ["held"]);
}
