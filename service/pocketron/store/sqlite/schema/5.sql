-- From version 4 to 5, within the caller's transaction. Statements end at a blank line.
ALTER TABLE models ADD COLUMN fit_claimed_until REAL NOT NULL DEFAULT 0;

ALTER TABLE models ADD COLUMN floor INTEGER NOT NULL DEFAULT 0; -- older versions of ids are stale

ALTER TABLE pending ADD COLUMN keys BLOB; -- three, joined, if it is listed

CREATE INDEX listed_0 ON pending (model, substr(keys, 1, 18)) WHERE keys IS NOT NULL;

CREATE INDEX listed_1 ON pending (model, substr(keys, 19, 18)) WHERE keys IS NOT NULL;

CREATE INDEX listed_2 ON pending (model, substr(keys, 37, 18)) WHERE keys IS NOT NULL;

PRAGMA user_version = 5;
