-- The one row that every transaction starts from.
CREATE TABLE tip (
    seq INTEGER NOT NULL,          -- of the last record; 0 before the first
    link TEXT,                     -- the next record's `prev`
    hash TEXT,                     -- the last record's `hash`
    approved_at INTEGER NOT NULL,  -- when the last approval was
    root TEXT,                     -- the first line of the copy of the log
    head TEXT,                     -- its last line
    line INTEGER NOT NULL,         -- the number of that line
    gate TEXT NOT NULL,            -- the gate that governance names there
    fingerprint TEXT NOT NULL      -- of the state directory when it was last found to agree
) STRICT;
INSERT INTO tip VALUES (0, NULL, NULL, 0, NULL, NULL, 0, '', '');

-- `id` is the first 48 bits of the decision id.
CREATE TABLE records (seq INTEGER PRIMARY KEY, id INTEGER NOT NULL, record TEXT NOT NULL) STRICT;
CREATE INDEX records_by_id ON records (id);

-- Nonces, refusals, transaction ids and releases that have been used.
CREATE TABLE spent (mark BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;

-- Limits: every approval, running totals of them, and how far each series has counted.
CREATE TABLE approved (policy TEXT, at INTEGER, seq INTEGER, PRIMARY KEY (policy, at, seq)) STRICT, WITHOUT ROWID;
CREATE TABLE totals (tally BLOB, at INTEGER, total TEXT NOT NULL, PRIMARY KEY (tally, at)) STRICT, WITHOUT ROWID;
CREATE TABLE series (id BLOB PRIMARY KEY, at INTEGER NOT NULL, seq INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- The gate's verified copy of governance, and what that adds up to for each subject.
CREATE TABLE lines (seq INTEGER PRIMARY KEY, line TEXT NOT NULL) STRICT;
CREATE TABLE changes (id TEXT PRIMARY KEY, proposal TEXT NOT NULL, stops_gate INTEGER NOT NULL) STRICT;
CREATE INDEX changes_that_stop ON changes (id) WHERE stops_gate;
CREATE TABLE trust (subject TEXT PRIMARY KEY, entry TEXT NOT NULL) STRICT;

-- Refusals that a signature would help, and the notices of them.
CREATE TABLE pending (
    seq INTEGER PRIMARY KEY,
    intent BLOB NOT NULL UNIQUE,
    policy BLOB NOT NULL,
    at INTEGER NOT NULL,           -- when it began to wait; 0 once it no longer does
    approved_at INTEGER            -- when this intent was last approved
) STRICT;
CREATE INDEX pending_by_time ON pending (at);
CREATE TABLE outbox (
    seq INTEGER,
    channel TEXT,
    capability TEXT NOT NULL,
    sent_at INTEGER,               -- when the attempt under way, or the one that succeeded, began
    delivered INTEGER NOT NULL,
    PRIMARY KEY (channel, seq)
) STRICT, WITHOUT ROWID;
CREATE INDEX outbox_by_time ON outbox (channel, capability, sent_at);
