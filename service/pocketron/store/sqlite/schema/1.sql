-- Within the caller's transaction. Statements end at a blank line.
CREATE TABLE models (
    name TEXT PRIMARY KEY,
    backlog INTEGER NOT NULL DEFAULT 0, -- bytes appended since the snapshot
    pending_bytes INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE log (
    model TEXT NOT NULL REFERENCES models ON DELETE CASCADE,
    number INTEGER NOT NULL,
    token BLOB NOT NULL,
    payload BLOB NOT NULL,
    PRIMARY KEY (model, number)
);

CREATE TABLE snapshots (
    model TEXT PRIMARY KEY REFERENCES models ON DELETE CASCADE,
    number INTEGER NOT NULL,
    token BLOB NOT NULL,
    data BLOB NOT NULL
);

CREATE TABLE summaries (
    model TEXT PRIMARY KEY REFERENCES models ON DELETE CASCADE,
    number INTEGER NOT NULL,
    overview TEXT NOT NULL,
    summary TEXT NOT NULL -- JSON
);

CREATE TABLE pending (
    model TEXT NOT NULL REFERENCES models ON DELETE CASCADE,
    id TEXT NOT NULL,
    expires REAL NOT NULL, -- Unix time
    size INTEGER NOT NULL,
    ticket BLOB NOT NULL,
    digest BLOB NOT NULL,
    payload BLOB NOT NULL,
    PRIMARY KEY (model, id)
);

CREATE INDEX pending_by_expiry ON pending (expires);

CREATE TRIGGER pending_added AFTER INSERT ON pending BEGIN
    UPDATE models SET pending_bytes = pending_bytes + new.size WHERE name = new.model;
END;

CREATE TRIGGER pending_changed AFTER UPDATE ON pending BEGIN
    UPDATE models SET pending_bytes = pending_bytes + new.size - old.size WHERE name = new.model;
END;

CREATE TRIGGER pending_removed AFTER DELETE ON pending BEGIN
    UPDATE models SET pending_bytes = pending_bytes - old.size WHERE name = old.model;
END;

-- Written to and emptied again, to tell whether the file takes writes.
CREATE TABLE probe (filler BLOB);

PRAGMA user_version = 1;
