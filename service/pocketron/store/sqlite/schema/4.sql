-- From version 3 to 4, within the caller's transaction. Statements end at a blank line.
ALTER TABLE pending ADD COLUMN stage INTEGER NOT NULL DEFAULT 0; -- waiting, labelled or defaulted

ALTER TABLE models ADD COLUMN waiting INTEGER NOT NULL DEFAULT 0; -- ids, overdue ones too

DROP TRIGGER pending_added;

DROP TRIGGER pending_changed;

DROP TRIGGER pending_removed;

DROP TRIGGER pending_settled;

DROP TRIGGER settled_removed;

DROP INDEX waiting_by_expiry;

DROP INDEX settled_by_expiry;

UPDATE pending SET stage = 1 WHERE length(payload) = 0;

CREATE INDEX pending_by_expiry ON pending (model, stage, expires);

CREATE INDEX waiting_by_age ON pending (model, ticket) WHERE stage = 0;

UPDATE models SET waiting = (SELECT count(*) FROM pending WHERE model = name AND stage = 0);

CREATE TRIGGER pending_added AFTER INSERT ON pending BEGIN
    UPDATE models SET pending_bytes = pending_bytes + new.size, waiting = waiting + (new.stage = 0),
        settled = settled + (new.stage = 1) WHERE name = new.model;
END;

CREATE TRIGGER pending_removed AFTER DELETE ON pending BEGIN
    UPDATE models SET pending_bytes = pending_bytes - old.size, waiting = waiting - (old.stage = 0),
        settled = settled - (old.stage = 1) WHERE name = old.model;
END;

PRAGMA user_version = 4;
