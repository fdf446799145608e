//! What the store keeps about the chat itself.

use std::collections::BTreeMap;

use chatpipe_schema::control::ChatInfo;
use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

use super::{Result, Store};

/// What outlives a channel. It is stored as JSON, so a change here needs a migration.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Profile {
    pub chat: ChatInfo,
    /// Whether to offer the chat for reopening.
    pub open: bool,
    pub callers: bool,
    pub pin: Option<Pin>,
    /// Always (true) and Never (false), by client.
    pub decisions: BTreeMap<String, bool>,
}

/// Enough to recognise a credential again, but not to present it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pin {
    pub name: String,
    /// The token's SHA-256 digest in hex.
    pub verifier: String,
}

impl Store {
    pub fn profile(&self) -> Result<Option<Profile>> {
        let json = self.connection.query_row("SELECT json FROM profile", [], |row| row.get(0));
        let json: Option<String> = json.optional()?;
        Ok(json.as_deref().map(serde_json::from_str).transpose()?)
    }

    pub fn save_profile(&self, profile: &Profile) -> Result<()> {
        let json = serde_json::to_string(profile)?;
        self.write("INSERT OR REPLACE INTO profile VALUES (1, ?)", [json])
    }
}
