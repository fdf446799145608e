//! The ways a message's wait can end, and what the store, its sender and the log learn of each.

use chatpipe_schema::{
    ErrorKind, InjectResponse, Mode, RpcError, Status,
    control::{AuditEntry, MessageKey, ReviewReason},
};

use super::{Outbox, Reply, Ticket};
use crate::{
    gates::{consent, invalid},
    store::{self, Place, Receipt, Row},
    text,
};

#[derive(Clone, Debug)]
pub(super) enum Fate {
    Delivered(Mode),
    /// By a newer message on its topic.
    Replaced,
    /// It had failed, and its sender has sent the same id again.
    Resent,
    Expired,
    Discarded,
    /// It stays in the store for the user to decide on, with the backend's words if it had any.
    Review(ReviewReason, Option<String>),
}

impl Fate {
    /// The answer for a request that waited on message `id`.
    pub fn reply(&self, id: &str, queued: bool) -> Reply {
        let response = |status, mode| Ok(InjectResponse { queued, id: id.into(), status, mode });
        let error = |kind, message, hint| Err(RpcError::new(kind, message, hint));
        match self {
            Self::Delivered(mode) => response(Status::Delivered, *mode),
            Self::Replaced | Self::Resent => response(Status::Replaced, Mode::Queued),
            Self::Expired => error(
                ErrorKind::Expired,
                "the message expired before it could be delivered",
                "Send it again if it still matters, perhaps with a longer ttlSeconds.",
            ),
            Self::Discarded => error(
                ErrorKind::Discarded,
                "the user discarded the message",
                "Send it again only if the user wants that.",
            ),
            Self::Review(ReviewReason::Uncertain, _) => Err(uncertain()),
            Self::Review(ReviewReason::Denied, _) => Err(consent::denied()),
            Self::Review(ReviewReason::Revoked, _) => Err(crate::channel::revoked()),
            Self::Review(ReviewReason::Leftover, _) => error(
                ErrorKind::ChannelClosed,
                "the channel closed before the message was delivered",
                "The message is kept. Ask the user to deliver it.",
            ),
            Self::Review(ReviewReason::Refused, _) => error(
                ErrorKind::Unsupported,
                "the chat's host will not take the message as a notification",
                "The user can see why, and can deliver it later. Run `chatpipe doctor`.",
            ),
            Self::Review(ReviewReason::Attachment, _) => Err(invalid(
                "attachedContext",
                "has a path that is no longer inside the chat's folders",
                "Keep attached files in place until the message is delivered.",
            )),
        }
    }

    fn event(&self) -> &'static str {
        match self {
            Self::Delivered(_) => "delivered",
            Self::Replaced => "replaced",
            Self::Resent => "resent",
            Self::Expired => "expired",
            Self::Discarded => "discarded",
            Self::Review(ReviewReason::Uncertain, _) => "uncertain",
            Self::Review(..) => "review",
        }
    }
}

/// The error for a message that may or may not have arrived.
pub(super) fn uncertain() -> RpcError {
    RpcError::new(
        ErrorKind::Uncertain,
        "nothing proves that the agent took the message up",
        "Do not send it again: the user has been told, and can deliver or discard it.",
    )
}

impl<T: Ticket> Outbox<T> {
    pub(super) fn settle(&mut self, key: MessageKey, fate: Fate) -> store::Result<()> {
        let detail = match &fate {
            Fate::Review(reason, None) => Some(reason.explain().to_owned()),
            Fate::Review(reason, Some(why)) => Some(format!("{}: {why}", reason.explain())),
            _ => None,
        };
        self.audit_key(fate.event(), key, detail.as_deref());
        let id = self.ledger[key].header.id.to_string();
        if let Fate::Review(reason, _) = fate {
            self.change(key, |row| row.place = Place::Review(reason))?;
        } else {
            let Row { header, .. } = self.ledger.remove(key);
            self.store.erase(key)?;
            let receipt = |replaced, mode| Receipt { digest: header.digest, replaced, mode };
            let receipt = match fate {
                Fate::Delivered(mode) => Some(receipt(false, mode)),
                Fate::Replaced => Some(receipt(true, Mode::Queued)),
                _ => None,
            };
            if let Some(receipt) = receipt {
                self.store.save_receipt(self.now, &header, &receipt)?;
            }
        }
        self.staged.fates.push((key, id, fate));
        Ok(())
    }

    /// Changes a message's place or approval, in the ledger and the store alike.
    pub(super) fn change(
        &mut self,
        key: MessageKey,
        change: impl FnOnce(&mut Row),
    ) -> store::Result<()> {
        let mut row = self.ledger.remove(key);
        change(&mut row);
        self.store.save_place(&row)?;
        self.ledger.insert(row);
        Ok(())
    }

    pub(super) fn expire(&mut self) -> store::Result<()> {
        while let Some((_, key)) = self.ledger.next_expiry().filter(|(time, _)| *time <= self.now) {
            self.settle(key, Fate::Expired)?;
        }
        Ok(())
    }

    pub(super) fn audit_entry(&self, event: &str, client: Option<&str>) -> AuditEntry {
        let client = client.map(text::one_line);
        AuditEntry { time: self.now, event: event.to_owned(), client, ..AuditEntry::default() }
    }

    pub(super) fn audit_key(&mut self, event: &str, key: MessageKey, detail: Option<&str>) {
        let entry = self.ledger[key].header.audit_entry(self.now, event);
        self.staged.audit.push(AuditEntry { detail: detail.map(text::one_line), ..entry });
    }
}
