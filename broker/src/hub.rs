//! What all of a broker's channels share.

use std::{
    path::Path,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use chatpipe_schema::control::{AuditEntry, ChatInfo, Failure, Notification};
use tokio::sync::{broadcast, watch};

use crate::{audit::AuditLog, channel::LongLines};

/// How many notifications a slow listener may fall behind before it misses some.
const BACKLOG: usize = 1024;

pub(crate) struct Hub {
    pub long_lines: LongLines,
    pub changed: watch::Sender<()>,
    pub notifications: broadcast::Sender<Notification>,
    audit: Mutex<AuditLog>,
    paused: AtomicBool,
}

impl Hub {
    pub fn new(state_dir: &Path) -> Self {
        Self {
            long_lines: LongLines::default(),
            changed: watch::Sender::new(()),
            notifications: broadcast::Sender::new(BACKLOG),
            audit: Mutex::new(AuditLog::new(state_dir)),
            paused: AtomicBool::new(false),
        }
    }

    /// Announces that `channel` may have changed, and logs its `entries`.
    pub fn publish(&self, channel: &str, mut entries: Vec<AuditEntry>) {
        self.changed.send_replace(());
        if entries.is_empty() {
            return;
        }
        for entry in &mut entries {
            channel.clone_into(&mut entry.channel);
            let AuditEntry { event, id, client, detail, .. } = &entry;
            tracing::debug!(id, client, detail, "{event}");
        }
        self.audit.lock().expect("no holder panics").append(&entries);
        _ = self.notifications.send(Notification::Audit { entries });
    }

    pub fn announce_closed(&self, chat: ChatInfo, failure: Failure) {
        _ = self.notifications.send(Notification::Closed { chat, failure });
    }

    pub fn audit_failure(&self) -> Option<Failure> {
        self.audit.lock().expect("no holder panics").failure().cloned()
    }

    pub fn is_paused(&self) -> bool {
        self.paused.load(Ordering::Relaxed)
    }

    pub fn set_paused(&self, paused: bool) {
        self.paused.store(paused, Ordering::Relaxed);
        self.changed.send_replace(());
    }
}
