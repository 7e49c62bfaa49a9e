-- From version 2 to 3, within the caller's transaction. Statements end at a blank line.
ALTER TABLE models ADD COLUMN deleted INTEGER NOT NULL DEFAULT 0; -- its ids are being swept away

ALTER TABLE models ADD COLUMN claimed_until REAL NOT NULL DEFAULT 0;

CREATE INDEX deleted_models ON models (name) WHERE deleted;

CREATE TABLE large_values (
    value TEXT PRIMARY KEY,
    model TEXT NOT NULL, -- which an import has yet to create
    holder TEXT, -- 'snapshot', 'checkpoint NAME' or 'entry NUMBER'
    expires REAL NOT NULL -- while it has no holder
);

CREATE INDEX values_by_holder ON large_values (holder, model);

CREATE TABLE pieces (
    value TEXT NOT NULL REFERENCES large_values ON DELETE CASCADE,
    number INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (value, number)
);

PRAGMA user_version = 3;
