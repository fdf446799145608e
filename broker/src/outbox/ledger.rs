//! The unsettled messages in memory, indexed so that no step has to look at all of them.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use chatpipe_schema::control::MessageKey;

use crate::{
    gates::room::Load,
    message::{ClientName, Millis},
    store::{Place, Row},
};

/// A mirror of the store's rows.
#[derive(Default)]
pub(super) struct Ledger {
    rows: BTreeMap<MessageKey, Row>,
    by_id: HashMap<(ClientName, Arc<str>), MessageKey>,
    by_topic: HashMap<(ClientName, Arc<str>), MessageKey>,
    expiries: BTreeSet<(Millis, MessageKey)>,
    /// Held and approved.
    ready: BTreeSet<MessageKey>,
    in_flight: BTreeSet<MessageKey>,
    /// What is held or in flight, by client.
    loads: HashMap<ClientName, Load>,
    /// What is held for approval, by client.
    unapproved: BTreeMap<ClientName, Load>,
    total: Load,
    review: Load,
}

impl FromIterator<Row> for Ledger {
    fn from_iter<I: IntoIterator<Item = Row>>(rows: I) -> Self {
        let mut ledger = Self::default();
        rows.into_iter().for_each(|row| ledger.insert(row));
        ledger
    }
}

impl Ledger {
    pub fn insert(&mut self, row: Row) {
        let (header, load) = (&row.header, Load::of(row.header.size.bytes));
        let client = || header.client.clone();
        self.by_id.insert((client(), header.id.clone()), header.key);
        self.expiries.extend(expiry(&row));
        if let Place::Review(_) = row.place {
            self.review = self.review + load;
        } else {
            self.total = self.total + load;
            let own = self.loads.entry(client()).or_default();
            *own = *own + load;
        }
        if let (Place::Held, Some(topic)) = (&row.place, &header.topic) {
            let newest = self.by_topic.entry((client(), topic.clone())).or_insert(header.key);
            *newest = header.key.max(*newest);
        }
        match row.place {
            Place::Held if row.approved => _ = self.ready.insert(header.key),
            Place::Held => {
                let waiting = self.unapproved.entry(client()).or_default();
                *waiting = *waiting + load;
            }
            Place::InFlight(_) => _ = self.in_flight.insert(header.key),
            Place::Review(_) => {}
        }
        self.rows.insert(header.key, row);
    }

    pub fn remove(&mut self, key: MessageKey) -> Row {
        let row = self.rows.remove(&key).expect("keys come from this ledger");
        let (header, load) = (&row.header, Load::of(row.header.size.bytes));
        let is_spent = |own: Option<&mut Load>| {
            own.is_some_and(|own| {
                *own = *own - load;
                own.count == 0
            })
        };
        self.by_id.remove(&(header.client.clone(), header.id.clone()));
        if let Some(topic) = &header.topic {
            let topic = (header.client.clone(), topic.clone());
            if self.by_topic.get(&topic) == Some(&key) {
                self.by_topic.remove(&topic);
            }
        }
        if let Some(expiry) = expiry(&row) {
            self.expiries.remove(&expiry);
        }
        self.ready.remove(&key);
        self.in_flight.remove(&key);
        if let Place::Review(_) = row.place {
            self.review = self.review - load;
        } else {
            self.total = self.total - load;
            if is_spent(self.loads.get_mut(&header.client)) {
                self.loads.remove(&header.client);
            }
        }
        let awaited_approval = row.place == Place::Held && !row.approved;
        if awaited_approval && is_spent(self.unapproved.get_mut(&header.client)) {
            self.unapproved.remove(&header.client);
        }
        row
    }

    pub fn get(&self, key: MessageKey) -> Option<&Row> {
        self.rows.get(&key)
    }

    /// Every row, oldest first.
    pub fn rows(&self) -> impl DoubleEndedIterator<Item = &Row> {
        self.rows.values()
    }

    /// The keys of the rows that `wanted` picks, oldest first.
    pub fn keys(&self, wanted: impl Fn(&Row) -> bool) -> Vec<MessageKey> {
        self.rows().filter(|row| wanted(row)).map(|row| row.header.key).collect()
    }

    pub fn with_id(&self, client: &ClientName, id: &Arc<str>) -> Option<&Row> {
        self.get(*self.by_id.get(&(client.clone(), id.clone()))?)
    }

    /// The client's newest held message on `topic`.
    pub fn held_on_topic(&self, client: &ClientName, topic: &Arc<str>) -> Option<&Row> {
        self.get(*self.by_topic.get(&(client.clone(), topic.clone()))?)
    }

    pub fn next_expiry(&self) -> Option<(Millis, MessageKey)> {
        self.expiries.first().copied()
    }

    /// The keys of the held and approved messages.
    pub fn ready(&self) -> &BTreeSet<MessageKey> {
        &self.ready
    }

    pub fn in_flight(&self) -> Vec<MessageKey> {
        self.in_flight.iter().copied().collect()
    }

    pub fn unapproved(&self) -> &BTreeMap<ClientName, Load> {
        &self.unapproved
    }

    pub fn loads(&self) -> &HashMap<ClientName, Load> {
        &self.loads
    }

    pub fn total(&self) -> Load {
        self.total
    }

    pub fn review(&self) -> Load {
        self.review
    }
}

impl std::ops::Index<MessageKey> for Ledger {
    type Output = Row;

    fn index(&self, key: MessageKey) -> &Row {
        &self.rows[&key]
    }
}

fn expiry(row: &Row) -> Option<(Millis, MessageKey)> {
    Some((row.expiry()?, row.header.key))
}
