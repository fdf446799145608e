//! The folder of stores, one per chat, and the lock that makes one broker a chat's owner.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use chatpipe_schema::control::{
    AuditEntry, ChatId, Failure, FailureKind, MessageInfo, MessageKey, ReviewReason, StoredChat,
};
use chatpipe_transport::{ClaimError, Lock};
use sha2::{Digest, Sha256};
use tokio::time::{sleep, timeout};

use crate::{
    message::{Millis, now},
    store::{self, Place, Row, Store},
};

const EXTENSION: &str = "sqlite";

/// How long a listing waits for another broker's, which may have been suspended halfway.
const LISTING_PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Shelf {
    dir: PathBuf,
}

impl Shelf {
    pub fn new(state_dir: &Path) -> Self {
        Self { dir: state_dir.join("chats") }
    }

    /// Becomes the chat's one owner, whatever state folder other brokers use.
    pub fn claim(chat: &ChatId) -> Result<Lock, Failure> {
        Lock::acquire(&format!("chat {chat}")).map_err(|error| match error {
            ClaimError::Taken { holder } => Failure::new(
                FailureKind::ChatTaken,
                format!("the chat is already open in {holder}"),
                "Use that channel, or close it first.",
            ),
            ClaimError::Io(error) => crate::system::failure("lock the chat", &error),
        })
    }

    /// Opens or creates the chat's store. Only its owner may.
    pub fn open(&self, chat: &ChatId, _ownership: &Lock) -> Result<Store, Failure> {
        let path = self.path(chat);
        let opened = crate::system::private_subdir(&self.dir).map_err(Into::into);
        opened.and_then(|()| Store::open(&path)).map_err(|error| error.failure(&path))
    }

    /// The chats that nobody has open, and that were open before or have leftovers.
    pub async fn stored_chats(&self) -> Vec<StoredChat> {
        // A folder that is not ours is reported when a chat is opened.
        if !self.dir.exists() || crate::system::private_subdir(&self.dir).is_err() {
            return Vec::new();
        }
        let _turn = timeout(LISTING_PATIENCE, turn_to_list()).await;
        let paths = fs::read_dir(&self.dir).into_iter().flatten().flatten().map(|it| it.path());
        let stores = paths.filter(|path| path.extension().is_some_and(|it| it == EXTENSION));
        // An open chat's store is locked. A broken one is reported when its chat is opened.
        let chats = stores.filter_map(|path| describe(&Store::peek(&path).ok()?).ok()?);
        chats.filter(|chat| chat.was_open || !chat.leftovers.is_empty()).collect()
    }

    /// Stops offering a closed chat, and kills its pin and approvals.
    pub fn revoke(&self, chat: &ChatId) -> Result<(), Failure> {
        self.visit(chat, |store| {
            let Some(mut profile) = store.profile()? else { return Ok(()) };
            (profile.open, profile.pin) = (false, None);
            profile.decisions.retain(|_, allowed| !*allowed);
            store.save_profile(&profile)?;
            let leftovers = store.rows()?.into_iter();
            for row in leftovers.filter(|row| reason(row) == ReviewReason::Leftover) {
                store.save_place(&Row { place: Place::Review(ReviewReason::Revoked), ..row })?;
            }
            Ok(())
        })
    }

    /// Drops some of a closed chat's leftovers, and returns the lines for the audit log.
    pub fn discard(&self, chat: &ChatId, keys: &[MessageKey]) -> Result<Vec<AuditEntry>, Failure> {
        let keys: HashSet<_> = keys.iter().collect();
        self.visit(chat, |store| {
            let rows = store.rows()?.into_iter().filter(|row| keys.contains(&row.header.key));
            let discard = |Row { header, .. }| {
                store.erase(header.key).map(|()| header.audit_entry(now(), "discarded"))
            };
            rows.map(discard).collect()
        })
    }

    pub fn view(&self, chat: &ChatId, key: MessageKey) -> Result<Option<String>, Failure> {
        self.visit(chat, |store| {
            let exists = store.rows()?.iter().any(|row| row.header.key == key);
            exists.then(|| Ok(store.body(key)?.view())).transpose()
        })
    }

    fn visit<T>(
        &self,
        chat: &ChatId,
        action: impl FnOnce(&Store) -> store::Result<T>,
    ) -> Result<T, Failure> {
        if !self.path(chat).exists() {
            return Err(crate::channel::not_open());
        }
        let ownership = Self::claim(chat)?;
        let store = self.open(chat, &ownership)?;
        let done = action(&store).and_then(|value| store.commit().map(|_| value));
        done.map_err(|error| error.failure(store.path()))
    }

    fn path(&self, chat: &ChatId) -> PathBuf {
        self.dir.join(hex::encode(&Sha256::digest(&chat.0)[..16])).with_extension(EXTENSION)
    }
}

/// Brokers list one at a time, since a store that another is reading looks like an open chat's.
async fn turn_to_list() -> Lock {
    loop {
        match Lock::acquire("listing") {
            Ok(turn) => return turn,
            // Windows also denies access while the last holder's file is being removed.
            Err(_) => sleep(Duration::from_millis(2)).await,
        }
    }
}

fn describe(store: &Store) -> store::Result<Option<StoredChat>> {
    let Some(profile) = store.profile()? else { return Ok(None) };
    let is_live = |row: &Row, now: Millis| row.expiry().is_none_or(|expiry| expiry > now);
    let leftovers = (store.rows()?.iter().filter(|row| is_live(row, now())))
        .map(|row| MessageInfo { review: Some(reason(row)), ..row.header.info() })
        .collect();
    Ok(Some(StoredChat {
        chat: profile.chat,
        was_open: profile.open,
        pinned: profile.pin.is_some(),
        callers: profile.callers,
        leftovers,
    }))
}

/// Why a closed chat's message is still there.
fn reason(row: &Row) -> ReviewReason {
    match row.place {
        Place::Held => ReviewReason::Leftover,
        Place::InFlight(_) => ReviewReason::Uncertain,
        Place::Review(reason) => reason,
    }
}
