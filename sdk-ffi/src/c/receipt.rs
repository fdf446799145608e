//! What C is told about a message that was accepted.

use chatpipe::{Mode, Receipt, Status};

use super::input::chatpipe_str;

/// What became of a notification.
#[repr(C)]
pub struct chatpipe_receipt {
    /// The message's id, followed by a NUL. For a duplicate, the original's.
    pub id: chatpipe_str,
    /// How far the message has come.
    pub status: chatpipe_message_status,
    /// Whether it really went as steering.
    pub steering: bool,
    /// False if the chat was free and nothing held the message.
    pub queued: bool,
}

/// How far a message has come.
#[repr(C)]
pub enum chatpipe_message_status {
    /// It is stored. It will be delivered once, or the user will be told.
    CHATPIPE_ACCEPTED = 0,
    /// It is stored, and held until the user approves this client.
    CHATPIPE_AWAITING_APPROVAL = 1,
    /// The agent has taken it up.
    CHATPIPE_DELIVERED = 2,
    /// It repeats an earlier message and was not stored again.
    CHATPIPE_DUPLICATE = 3,
    /// A newer message on its topic took its place.
    CHATPIPE_REPLACED = 4,
}

/// A receipt with the id that it points into. A pointer to one is a pointer to the other.
#[repr(C)]
pub struct OwnedReceipt {
    pub receipt: chatpipe_receipt,
    id: String,
}

impl From<Receipt> for OwnedReceipt {
    fn from(Receipt { queued, mut id, status, mode }: Receipt) -> Self {
        use chatpipe_message_status::*;

        id.push('\0');
        let receipt = chatpipe_receipt {
            id: chatpipe_str { data: id.as_ptr().cast(), len: id.len() - 1 },
            status: match status {
                Status::Accepted => CHATPIPE_ACCEPTED,
                Status::AwaitingApproval => CHATPIPE_AWAITING_APPROVAL,
                Status::Delivered => CHATPIPE_DELIVERED,
                Status::Duplicate => CHATPIPE_DUPLICATE,
                Status::Replaced => CHATPIPE_REPLACED,
            },
            steering: mode == Mode::Steering,
            queued,
        };
        Self { receipt, id }
    }
}

/// Frees a receipt from `chatpipe_client_inject`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn chatpipe_receipt_free(receipt: *mut chatpipe_receipt) {
    if !receipt.is_null() {
        // SAFETY: every receipt that C may free is the first field of a boxed `OwnedReceipt`.
        drop(unsafe { Box::from_raw(receipt.cast::<OwnedReceipt>()) });
    }
}
