//! What the user can do with an open channel.

use std::sync::Arc;

use chatpipe_schema::{
    InjectRequest, RpcError, Token,
    control::{Answer, ChannelState, Credential, Failure, FailureKind, MessageKey},
};
use tokio::sync::mpsc;

use super::{Channel, Identity, Inner, connection::Ticket};
use crate::{
    gates::credential::Sender,
    message::{Millis, now},
};

type Result<T> = std::result::Result<T, Failure>;

/// The failure for a chat that has no channel.
pub(crate) fn not_open() -> Failure {
    Failure::new(FailureKind::NotOpen, "the chat is not open", "Open it first.")
}

impl Channel {
    /// The channel's state, unless it is closed.
    pub fn state(&self) -> Option<ChannelState> {
        // Not through `with`, which would announce a change.
        let slot = self.inner.lock().expect("no holder panics");
        let inner = slot.as_ref()?;
        let state = inner.outbox.state(inner.roster.counts());
        let pin = inner.pipes.identity().pin().ok();
        Some(ChannelState {
            name: inner.pipes.display_name().to_owned(),
            pinned: pin.is_some() && pin == inner.outbox.profile().pin,
            problem: (state.problem.clone())
                .or_else(|| inner.problem.clone())
                .or_else(|| self.hub.audit_failure()),
            ..state
        })
    }

    pub fn is_handing_over(&self) -> bool {
        let slot = self.inner.lock().expect("no holder panics");
        slot.as_ref().is_some_and(|inner| inner.outbox.is_handing_over())
    }

    pub fn credential(&self) -> Result<Credential> {
        self.command(|inner| Ok(inner.pipes.identity().credential()))
    }

    /// Takes another `name`, or keeps it, and another `token`, generated if absent.
    pub fn change_credential(
        self: &Arc<Self>,
        name: Option<&str>,
        token: Option<Token>,
    ) -> Result<Credential> {
        let (credential, stored) = self.command(|inner| {
            let old_name = inner.pipes.identity().credential().name;
            let identity = Identity::new(Some(name.unwrap_or(&old_name)), token)?;
            let was = format!("was {}", inner.pipes.display_name());
            inner.pipes.replace(self, identity.clone())?;
            inner.roster.dismiss_all(&super::revoked());
            match name {
                Some(_) => inner.record("renamed", Some(was)),
                None => inner.record("rotated", None),
            }
            Ok((identity.credential(), inner.outbox.revoke_credential(now(), true)))
        })?;
        stored.inspect_err(|_| self.end(&super::revoked())).map(|()| credential)
    }

    pub fn pin(&self, pinned: bool) -> Result<()> {
        self.command(|inner| {
            let pin = pinned.then(|| inner.pipes.identity().pin()).transpose()?;
            inner.record(if pinned { "pinned" } else { "unpinned" }, None);
            inner.outbox.update_profile(now(), |profile| profile.pin = pin)
        })
    }

    /// Closes the channel for good. It closes even if the store fails.
    pub fn revoke(&self, why: &str) -> Result<()> {
        let stored = self.command(|inner| {
            inner.record("revoked", Some(why.to_owned()));
            inner.outbox.revoke_credential(now(), false)
        });
        self.end(&super::revoked());
        stored
    }

    /// Closes the channel, to be offered again by the next broker.
    pub fn close(&self) {
        self.with(|inner| inner.record("closed", None));
        self.end(&super::closed());
    }

    fn end(&self, why: &RpcError) {
        let Some(mut inner) = self.inner.lock().expect("no holder panics").take() else { return };
        inner.outbox.close();
        inner.audit.extend(inner.refusals.summary(Millis::MAX));
        self.carry_out(&mut inner);
        inner.publish(&self.hub);
        inner.roster.dismiss_all(why);
    }

    pub fn pause(&self, paused: bool) -> Result<()> {
        self.with(|inner| inner.outbox.pause(now(), paused)).ok_or_else(not_open)
    }

    pub fn pause_all(&self, paused: bool) {
        self.with(|inner| inner.outbox.pause_all(now(), paused));
    }

    pub fn answer(&self, prompt: u64, answer: Answer) -> Result<()> {
        self.command(|inner| inner.outbox.answer_prompt(now(), prompt, answer))
    }

    pub fn decide(&self, client: &str, answer: Answer) -> Result<()> {
        self.command(|inner| inner.outbox.decide(now(), client, answer))
    }

    pub fn withdraw(&self, client: &str) -> Result<()> {
        self.command(|inner| inner.outbox.withdraw(now(), client))
    }

    pub fn deliver_now(&self, messages: Option<&[MessageKey]>) -> Result<()> {
        self.command(|inner| inner.outbox.deliver_now(now(), messages))
    }

    pub fn discard(&self, messages: &[MessageKey]) -> Result<()> {
        self.command(|inner| inner.outbox.discard(now(), messages))
    }

    pub fn view(&self, message: MessageKey) -> Result<Option<String>> {
        self.command(|inner| inner.outbox.view(message))
    }

    pub fn send_test(&self, text: String) -> Result<()> {
        let (replies, mut answers) = mpsc::unbounded_channel();
        // Its own id keeps a second test from counting as a repeat of the first.
        let id = Some(format!("test-{}", crate::marker::random_hex::<6>()));
        let request = InjectRequest { text, id, ..InjectRequest::default() };
        let batch = vec![(Ticket { id: None, replies }, request)];
        self.with(|inner| inner.inject(&Sender::user(), batch));
        let (_, reply) = answers.try_recv().map_err(|_| not_open())?;
        reply
            .map(drop)
            .map_err(|it| Failure::new(FailureKind::InvalidInput, it.message, it.data.hint))
    }

    fn command<T>(&self, action: impl FnOnce(&mut Inner) -> Result<T>) -> Result<T> {
        self.with(action).ok_or_else(not_open)?
    }
}
