-- From version 1 to 2, within the caller's transaction. Statements end at a blank line.
ALTER TABLE models ADD COLUMN unlabelled INTEGER NOT NULL DEFAULT 0; -- ids that wait or expired

ALTER TABLE models ADD COLUMN settled INTEGER NOT NULL DEFAULT 0;

UPDATE pending SET size = 0 WHERE length(payload) = 0;

UPDATE models SET
    unlabelled = (SELECT count(*) FROM pending WHERE model = name AND length(payload) > 0),
    settled = (SELECT count(*) FROM pending WHERE model = name AND length(payload) = 0);

DROP INDEX pending_by_expiry;

CREATE INDEX waiting_by_expiry ON pending (model, expires) WHERE length(payload) > 0;

CREATE INDEX settled_by_expiry ON pending (model, expires) WHERE length(payload) = 0;

CREATE TRIGGER pending_settled AFTER UPDATE ON pending WHEN old.size > 0 AND new.size = 0 BEGIN
    UPDATE models SET settled = settled + 1 WHERE name = new.model;
END;

CREATE TRIGGER settled_removed AFTER DELETE ON pending WHEN old.size = 0 BEGIN
    UPDATE models SET settled = settled - 1 WHERE name = old.model;
END;

CREATE TABLE checkpoints (
    model TEXT NOT NULL REFERENCES models ON DELETE CASCADE,
    name TEXT NOT NULL,
    about BLOB NOT NULL, -- JSON
    data BLOB NOT NULL,
    PRIMARY KEY (model, name)
);

PRAGMA user_version = 2;
