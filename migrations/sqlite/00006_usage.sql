-- +goose Up
-- What all processes together did in each hour.
CREATE TABLE hours (
    began_at      INTEGER PRIMARY KEY,
    stored_bytes  INTEGER NOT NULL, -- of the blobs from before this hour
    hits          INTEGER NOT NULL,
    fetches       INTEGER NOT NULL,
    failures      INTEGER NOT NULL,
    fetched_bytes INTEGER NOT NULL,
    saved_bytes   INTEGER NOT NULL,
    served_bytes  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- What each process is downloading.
CREATE TABLE progress (
    process    TEXT PRIMARY KEY,
    expires_at INTEGER NOT NULL,
    report     BLOB NOT NULL -- JSON
) STRICT, WITHOUT ROWID;

ALTER TABLE batches ADD COLUMN artifact_count INTEGER NOT NULL DEFAULT 0;
ALTER TABLE batches ADD COLUMN fetched_count INTEGER NOT NULL DEFAULT 0;
ALTER TABLE batches ADD COLUMN failed_count INTEGER NOT NULL DEFAULT 0;
ALTER TABLE batches ADD COLUMN cause TEXT NOT NULL DEFAULT ''; -- its first failure
CREATE INDEX batches_failed ON batches (seq) WHERE status = 'failed';
CREATE INDEX blobs_created_at ON blobs (created_at, digest);
CREATE INDEX blobs_size ON blobs (size, digest);
CREATE INDEX sources_checked_at ON sources (checked_at, url_key);
CREATE INDEX entries_url ON entries (url) WHERE url <> '';
