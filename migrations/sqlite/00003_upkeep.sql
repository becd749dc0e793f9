-- +goose Up
ALTER TABLE sources ADD COLUMN had_user_info INTEGER NOT NULL DEFAULT FALSE;
CREATE INDEX blobs_checked_at ON blobs (checked_at);
CREATE INDEX batches_created_at ON batches (created_at);

-- The last word on whether a URL still serves the hash that a set pins for it.
CREATE TABLE drift (
    digest     TEXT NOT NULL,
    url_key    TEXT NOT NULL,
    url        TEXT NOT NULL,
    state      TEXT NOT NULL, -- '' if it does; else 'changed', 'gone' or 'unreachable'
    actual     TEXT NOT NULL, -- the hash served instead, or ''
    detail     TEXT NOT NULL,
    since      INTEGER NOT NULL,
    checked_at INTEGER NOT NULL,
    due_at     INTEGER NOT NULL,
    PRIMARY KEY (digest, url_key)
) STRICT, WITHOUT ROWID;
