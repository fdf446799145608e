-- One row: the chat, its pin and the user's lasting decisions, as JSON.
CREATE TABLE profile (
    only INTEGER PRIMARY KEY CHECK (only = 1),
    json TEXT NOT NULL
) STRICT;

-- Messages that are not settled. A row never changes, and it has no index, so that accepting a
-- message writes one page. The body comes last, so that reading a header does not read it.
CREATE TABLE messages (
    key INTEGER PRIMARY KEY,
    client TEXT NOT NULL,
    id TEXT NOT NULL,
    label TEXT NOT NULL,
    summary TEXT NOT NULL,
    topic TEXT,
    accepted INTEGER NOT NULL,
    expires INTEGER,
    digest BLOB NOT NULL,
    text_bytes INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    attachments INTEGER NOT NULL,
    text TEXT NOT NULL,
    parts TEXT
) STRICT;

-- Where a message stands. One with no row here is approved and held.
CREATE TABLE places (
    key INTEGER PRIMARY KEY,
    approved INTEGER NOT NULL,
    -- The marker of the turn that carries it, while that turn's fate is unknown.
    marker TEXT,
    -- Why it waits for the user's review.
    review TEXT
) STRICT;

-- Ids that must not be sent again.
CREATE TABLE receipts (
    client TEXT NOT NULL,
    id TEXT NOT NULL,
    digest BLOB NOT NULL,
    replaced INTEGER NOT NULL,
    steering INTEGER NOT NULL,
    settled INTEGER NOT NULL,
    PRIMARY KEY (client, id)
) STRICT, WITHOUT ROWID;
