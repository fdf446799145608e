//! Keeps a channel attached to its chat, runs its hand-overs, and keeps its time.

use std::{sync::Arc, time::Duration};

use chatpipe_schema::control::{ChatId, Failure, FailureKind};
use futures_util::future::{BoxFuture, OptionFuture};
use tokio::time::{Instant, sleep};

use super::{Channel, Inner, sleep_until};
use crate::{
    backend::{Backend, ChatLink, ChatPort, ChatState, Outcome, Standing, Turn},
    marker::Marker,
    message::now,
    text,
};

/// The first and the longest wait before attaching again.
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(5);

/// The time between the two misses that prove a chat deleted.
const SECOND_LOOK: Duration = Duration::from_secs(2);

/// Work for the backend.
pub(super) enum Job {
    HandOver(Turn),
    Trace(Marker),
}

impl Job {
    async fn run(self, port: &dyn ChatPort) -> Outcome {
        match self {
            Self::HandOver(turn) => port.hand_over(turn).await,
            Self::Trace(marker) => port.trace(&marker).await,
        }
    }
}

/// The chat no longer exists.
struct Deleted;

/// Runs until the chat is deleted. Closing the channel aborts it.
pub(super) async fn run(
    channel: Arc<Channel>,
    backend: Arc<dyn Backend>,
    chat: ChatId,
    mut link: ChatLink,
) {
    let mut delay = FIRST_RETRY;
    loop {
        let attached = Instant::now();
        if follow(&channel, link).await.is_err() {
            break;
        }
        // A host that drops each link at once is retried ever more slowly too.
        if attached.elapsed() > LONGEST_RETRY {
            delay = FIRST_RETRY;
        }
        let attaching = attach_again(&channel, &*backend, &chat, &mut delay);
        tokio::pin!(attaching);
        let attached = loop {
            tokio::select! {
                attached = &mut attaching => break attached,
                () = keep_time(&channel) => {}
            }
        };
        let Ok(next) = attached else { break };
        link = next;
    }
    channel.chat_deleted();
}

/// Feeds the outbox from `link` until the connection ends.
async fn follow(channel: &Arc<Channel>, link: ChatLink) -> Result<(), Deleted> {
    let ChatLink { mut states, port } = link;
    let mut work: Option<BoxFuture<'_, Outcome>> = None;
    let mut outcome = None;
    states.mark_changed();
    while let Ok(changed) = states.has_changed() {
        if changed {
            let state = states.borrow_and_update().clone();
            if state.standing == Standing::Deleted {
                break;
            }
            channel.with(|inner| inner.observe(channel, state));
        }
        if outcome == Some(Outcome::Lost) {
            break;
        }
        // The outcome comes second, so that the next turn is judged by the state that it left.
        if let Some(outcome) = outcome.take() {
            channel.with(|inner| inner.outbox.handle_outcome(now(), outcome));
        }
        if let Some(job) = channel.take_job() {
            work = Some(Box::pin(job.run(&*port)));
        }
        tokio::select! {
            biased;
            Some(finished) = OptionFuture::from(work.as_mut()) => (work, outcome) = (None, Some(finished)),
            _ = states.changed() => states.mark_changed(),
            () = keep_time(channel) => {}
        }
    }
    let was_cut_short = work.is_some().then_some(Outcome::Lost);
    channel.with(|inner| {
        inner.outbox.handle_chat(now(), None);
        let never_started = inner.job.take().map(|job| match job {
            Job::HandOver(_) => Outcome::NotSent("the connection ended".to_owned()),
            Job::Trace(_) => Outcome::Lost,
        });
        if let Some(outcome) = outcome.or(was_cut_short).or(never_started) {
            inner.outbox.handle_outcome(now(), outcome);
        }
        inner.record("disconnected", None);
    });
    if states.borrow().standing == Standing::Deleted { Err(Deleted) } else { Ok(()) }
}

async fn attach_again(
    channel: &Channel,
    backend: &dyn Backend,
    chat: &ChatId,
    delay: &mut Duration,
) -> Result<ChatLink, Deleted> {
    let mut was_missing = false;
    loop {
        sleep(if was_missing { SECOND_LOOK } else { *delay }).await;
        *delay = LONGEST_RETRY.min(*delay * 2);
        match backend.attach(chat).await {
            Ok(link) => {
                channel.with(|inner| inner.record("reconnected", None));
                return Ok(link);
            }
            Err(failure) => {
                let is_missing = failure.kind == FailureKind::UnknownChat;
                if std::mem::replace(&mut was_missing, is_missing) && is_missing {
                    return Err(Deleted);
                }
                tracing::debug!(%chat, %failure, "cannot attach");
                channel.with(|inner| inner.problem = Some(failure));
            }
        }
    }
}

/// Returns when the channel has something new, or after handling its next timeout.
async fn keep_time(channel: &Channel) {
    let alarm = channel.set_alarm();
    let wait = alarm.map(|alarm| Duration::from_millis((alarm - now()).max(0) as u64));
    tokio::select! {
        biased;
        () = channel.wake.notified() => {}
        () = sleep_until(wait.map(|wait| Instant::now() + wait)) => {
            channel.with(|inner| {
                inner.outbox.handle_timeout(now());
                inner.audit.extend(inner.refusals.summary(now()));
            });
        }
    }
}

impl Channel {
    fn take_job(&self) -> Option<Job> {
        self.inner.lock().expect("no holder panics").as_mut()?.job.take()
    }

    fn set_alarm(&self) -> Option<i64> {
        let mut slot = self.inner.lock().expect("no holder panics");
        let inner = slot.as_mut()?;
        inner.alarm = inner.timeout();
        inner.alarm
    }

    fn chat_deleted(&self) {
        let Some(chat) = self.with(|inner| inner.outbox.profile().chat.clone()) else { return };
        let hint = "Open another chat. Messages that were held are kept for review.";
        let deleted = Failure::new(FailureKind::UnknownChat, "the chat was deleted", hint);
        let failure = self.revoke("the chat was deleted").err().unwrap_or(deleted);
        self.hub.announce_closed(chat, failure);
    }
}

impl Inner {
    pub(super) fn observe(&mut self, channel: &Arc<Channel>, state: ChatState) {
        self.problem = match state.caller_id.as_ref().filter(|_| self.outbox.profile().callers) {
            Some(caller_id) => self.pipes.admit_callers(channel, caller_id).err(),
            None => None,
        };
        let title = text::one_line(&state.title);
        let is_new_title = !title.is_empty() && title != self.outbox.profile().chat.title;
        self.outbox.handle_chat(now(), Some(state));
        if is_new_title {
            // A failure is kept for the user to see.
            _ = self.outbox.update_profile(now(), |profile| profile.chat.title = title);
        }
    }
}
