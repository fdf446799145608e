//! Messages, their places and their receipts in the store.

use chatpipe_schema::{
    Mode,
    control::{MessageKey, ReviewReason},
};
use rusqlite::{OptionalExtension, params};
use serde_json::Value;

use super::{Result, Store, StoreError};
use crate::{
    marker::Marker,
    message::{Body, Digest, Header, Millis, Size},
};

/// How long an id is remembered after its message is settled.
const RECEIPT_LIFE: Millis = 24 * 60 * 60 * 1000;

/// Where an unsettled message stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Held,
    /// Handed over in the turn with this marker, whose fate is not known yet.
    InFlight(Marker),
    Review(ReviewReason),
}

/// An unsettled message.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub header: Header,
    pub place: Place,
    /// Whether the user approved its client, or the message itself.
    pub approved: bool,
}

impl Row {
    /// When it expires. One that may have arrived never does.
    pub fn expiry(&self) -> Option<Millis> {
        let may_have_arrived =
            matches!(self.place, Place::InFlight(_) | Place::Review(ReviewReason::Uncertain));
        self.header.expires.filter(|_| !may_have_arrived)
    }
}

/// What is remembered of a message that was delivered or replaced.
pub(crate) struct Receipt {
    pub digest: Digest,
    pub replaced: bool,
    pub mode: Mode,
}

impl Store {
    pub fn insert(&self, row: &Row, body: Body) -> Result<()> {
        let Row { header, .. } = row;
        let Body { text, parts } = body;
        let parts = (!parts.is_empty()).then(move || serde_json::to_string(&parts)).transpose()?;
        self.write(
            "INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                header.key.0,
                &*header.client,
                &*header.id,
                header.label,
                header.summary,
                header.topic.as_deref(),
                header.accepted,
                header.expires,
                header.digest,
                header.size.text_bytes as i64,
                header.size.bytes as i64,
                header.size.attachments as i64,
                text,
                parts,
            ],
        )?;
        if row.approved { Ok(()) } else { self.save_place(row) }
    }

    pub fn save_place(&self, row: &Row) -> Result<()> {
        let (marker, review) = match &row.place {
            Place::Held => (None, Value::Null),
            Place::InFlight(marker) => (Some(marker.as_str()), Value::Null),
            Place::Review(reason) => (None, serde_json::to_value(reason)?),
        };
        self.write(
            "INSERT OR REPLACE INTO places VALUES (?, ?, ?, ?)",
            params![row.header.key.0, row.approved, marker, review.as_str()],
        )
    }

    /// Removes a message, overwriting its text.
    pub fn erase(&self, key: MessageKey) -> Result<()> {
        self.write("DELETE FROM messages WHERE key = ?", [key.0])?;
        self.write("DELETE FROM places WHERE key = ?", [key.0])
    }

    /// Every unsettled message, oldest first.
    pub fn rows(&self) -> Result<Vec<Row>> {
        let mut statement = self.connection.prepare(
            "SELECT key, client, id, label, summary, topic, accepted, expires, digest, text_bytes,
                    bytes, attachments, approved, marker, review
             FROM messages LEFT JOIN places USING (key) ORDER BY key",
        )?;
        statement.query_and_then([], read_row)?.collect()
    }

    pub fn body(&self, key: MessageKey) -> Result<Body> {
        let sql = "SELECT text, parts FROM messages WHERE key = ?";
        let (text, parts): (String, Option<String>) =
            self.connection.prepare_cached(sql)?.query_row([key.0], |row| row.try_into())?;
        let parts = parts.as_deref().map(serde_json::from_str).transpose()?;
        Ok(Body { text, parts: parts.unwrap_or_default() })
    }

    pub fn save_receipt(&self, now: Millis, header: &Header, receipt: &Receipt) -> Result<()> {
        let steering = receipt.mode == Mode::Steering;
        self.write(
            "INSERT OR REPLACE INTO receipts VALUES (?, ?, ?, ?, ?, ?)",
            params![&*header.client, &*header.id, receipt.digest, receipt.replaced, steering, now],
        )
    }

    pub fn receipt(&self, now: Millis, client: &str, id: &str) -> Result<Option<Receipt>> {
        let mut statement = self.connection.prepare_cached(
            "SELECT digest, replaced, steering FROM receipts
             WHERE client = ? AND id = ? AND settled > ?",
        )?;
        let receipt = statement.query_row(params![client, id, now - RECEIPT_LIFE], |row| {
            let mode = if row.get(2)? { Mode::Steering } else { Mode::Queued };
            Ok(Receipt { digest: row.get(0)?, replaced: row.get(1)?, mode })
        });
        Ok(receipt.optional()?)
    }

    pub fn forget_old_receipts(&self, now: Millis) -> Result<()> {
        self.write("DELETE FROM receipts WHERE settled <= ?", [now - RECEIPT_LIFE])
    }
}

fn read_row(row: &rusqlite::Row<'_>) -> Result<Row> {
    let amount = |index: usize| row.get::<_, u32>(index).map(|amount| amount as usize);
    let header = Header {
        key: MessageKey(row.get(0)?),
        client: row.get::<_, String>(1)?.into(),
        id: row.get::<_, String>(2)?.into(),
        label: row.get(3)?,
        summary: row.get(4)?,
        topic: row.get::<_, Option<String>>(5)?.map(Into::into),
        accepted: row.get(6)?,
        expires: row.get(7)?,
        digest: row.get(8)?,
        size: Size { text_bytes: amount(9)?, bytes: amount(10)?, attachments: amount(11)? },
    };
    let place = match (row.get::<_, Option<String>>(13)?, row.get(14)?) {
        (Some(marker), _) => Place::InFlight(
            Marker::parse(&marker).ok_or_else(|| StoreError::Corrupt("bad marker".into()))?,
        ),
        (None, Some(reason)) => Place::Review(serde_json::from_value(Value::String(reason))?),
        (None, None) => Place::Held,
    };
    Ok(Row { header, place, approved: row.get::<_, Option<bool>>(12)?.unwrap_or(true) })
}
