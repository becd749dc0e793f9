-- +goose Up
-- What all processes together did in each hour.
CREATE TABLE hours (
    began_at      BIGINT PRIMARY KEY,
    stored_bytes  BIGINT NOT NULL, -- of the blobs from before this hour
    hits          BIGINT NOT NULL,
    fetches       BIGINT NOT NULL,
    failures      BIGINT NOT NULL,
    fetched_bytes BIGINT NOT NULL,
    saved_bytes   BIGINT NOT NULL,
    served_bytes  BIGINT NOT NULL
);

-- What each process is downloading.
CREATE TABLE progress (
    process    TEXT COLLATE "C" PRIMARY KEY,
    expires_at BIGINT NOT NULL,
    report     BYTEA NOT NULL -- JSON
);

ALTER TABLE batches ADD COLUMN artifact_count BIGINT NOT NULL DEFAULT 0;
ALTER TABLE batches ADD COLUMN fetched_count BIGINT NOT NULL DEFAULT 0;
ALTER TABLE batches ADD COLUMN failed_count BIGINT NOT NULL DEFAULT 0;
ALTER TABLE batches ADD COLUMN cause TEXT NOT NULL DEFAULT ''; -- its first failure
CREATE INDEX batches_failed ON batches (seq) WHERE status = 'failed';
CREATE INDEX blobs_created_at ON blobs (created_at, digest);
CREATE INDEX blobs_size ON blobs (size, digest);
CREATE INDEX sources_checked_at ON sources (checked_at, url_key);
CREATE INDEX entries_url ON entries USING hash (url) WHERE url <> '';
-- Hashes do not compress, and trying slows a batch of hits.
ALTER TABLE batches ALTER request SET STORAGE EXTERNAL, ALTER report SET STORAGE EXTERNAL;
