-- Times are milliseconds since 1970 on the database's clock. Hashes are lower-case hex.

-- +goose Up
CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;
-- The oldest program that may use this schema, named by the newest migration that it knows.
INSERT INTO settings (name, value) VALUES ('oldest_program', '1');

CREATE TABLE blobs (
    digest     TEXT PRIMARY KEY,
    object_key TEXT NOT NULL,
    size       INTEGER NOT NULL,
    filename   TEXT NOT NULL, -- the first name that it arrived under
    uploaded   INTEGER NOT NULL, -- no origin can give it back, so it is never collected
    fault      TEXT NOT NULL DEFAULT '', -- 'lost' or 'damaged' until it is stored again
    created_at INTEGER NOT NULL,
    used_at    INTEGER NOT NULL,
    keep_until INTEGER NOT NULL,
    checked_at INTEGER NOT NULL -- when its object was last hashed
) STRICT, WITHOUT ROWID;
CREATE INDEX blobs_checked_at ON blobs (checked_at);
CREATE INDEX blobs_created_at ON blobs (created_at, digest);
CREATE INDEX blobs_faulty ON blobs (created_at, digest) WHERE fault <> '';
CREATE INDEX blobs_size ON blobs (size, digest);

-- Objects that are no blob's: pending while their lease stands, condemned otherwise.
CREATE TABLE loose_objects (
    object_key  TEXT PRIMARY KEY,
    lease_token TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE leases (
    name       TEXT PRIMARY KEY,
    token      TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    note       TEXT NOT NULL DEFAULT '' -- what the owner left for those who waited
) STRICT, WITHOUT ROWID;

-- A URL can be longer than an index entry, so a source is keyed by the URL's hash.
CREATE TABLE sources (
    url_key       TEXT PRIMARY KEY,
    url           TEXT NOT NULL,
    digest        TEXT NOT NULL,
    etag          TEXT NOT NULL,
    last_modified TEXT NOT NULL,
    checks        INTEGER NOT NULL, -- how many times the origin has answered
    checked_at    INTEGER NOT NULL,
    had_user_info INTEGER NOT NULL DEFAULT FALSE
) STRICT, WITHOUT ROWID;
CREATE INDEX sources_checked_at ON sources (checked_at, url_key);

CREATE TABLE sightings (
    url_key    TEXT NOT NULL REFERENCES sources ON DELETE CASCADE,
    digest     TEXT NOT NULL,
    size       INTEGER NOT NULL,
    filename   TEXT NOT NULL,
    first_seen INTEGER NOT NULL,
    last_seen  INTEGER NOT NULL,
    PRIMARY KEY (url_key, digest)
) STRICT, WITHOUT ROWID;
CREATE INDEX sightings_digest ON sightings (digest);

-- A deleted set keeps its row, so that its numbers are never used again and no older batch brings it back.
CREATE TABLE sets (
    name     TEXT PRIMARY KEY,
    revision INTEGER NOT NULL,
    fence    INTEGER NOT NULL -- the lowest batch seq that may still move it
) STRICT, WITHOUT ROWID;

CREATE TABLE revisions (
    set_name       TEXT NOT NULL REFERENCES sets,
    revision       INTEGER NOT NULL,
    list_hash      TEXT NOT NULL,
    artifact_count INTEGER NOT NULL,
    size           INTEGER NOT NULL,
    created_at     INTEGER NOT NULL,
    created_by     TEXT NOT NULL,
    PRIMARY KEY (set_name, revision)
) STRICT, WITHOUT ROWID;

CREATE TABLE entries (
    set_name TEXT NOT NULL,
    revision INTEGER NOT NULL,
    name     TEXT NOT NULL,
    url      TEXT NOT NULL,
    pinned   INTEGER NOT NULL,
    digest   TEXT NOT NULL REFERENCES blobs,
    size     INTEGER NOT NULL,
    filename TEXT NOT NULL,
    repo     TEXT NOT NULL DEFAULT '',
    chart    TEXT NOT NULL DEFAULT '',
    version  TEXT NOT NULL DEFAULT '',
    inputs   TEXT NOT NULL DEFAULT '', -- JSON: what a rendering was made from
    PRIMARY KEY (set_name, revision, name),
    FOREIGN KEY (set_name, revision) REFERENCES revisions ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
CREATE INDEX entries_digest ON entries (digest);
CREATE INDEX entries_url ON entries (url) WHERE url <> '';

CREATE TABLE batches (
    seq            INTEGER PRIMARY KEY AUTOINCREMENT,
    id             TEXT NOT NULL UNIQUE,
    status         TEXT NOT NULL,
    set_name       TEXT NOT NULL,
    dry_run        INTEGER NOT NULL,
    created_by     TEXT NOT NULL,
    created_at     INTEGER NOT NULL,
    finished_at    INTEGER NOT NULL DEFAULT 0,
    revision       INTEGER NOT NULL DEFAULT 0,
    moved          INTEGER NOT NULL DEFAULT FALSE,
    superseded     INTEGER NOT NULL DEFAULT FALSE,
    artifact_count INTEGER NOT NULL DEFAULT 0,
    fetched_count  INTEGER NOT NULL DEFAULT 0,
    failed_count   INTEGER NOT NULL DEFAULT 0,
    cause          TEXT NOT NULL DEFAULT '', -- its first failure
    -- These come last, since SQLite reads through a long value to reach the next.
    request        BLOB, -- JSON, kept while another process may have to finish the batch
    report         BLOB -- JSON: the results so far
) STRICT;
CREATE INDEX batches_running ON batches (seq) WHERE status = 'running';
CREATE INDEX batches_created_at ON batches (created_at);
CREATE INDEX batches_failed ON batches (seq) WHERE status = 'failed';

CREATE TABLE tokens (
    name       TEXT PRIMARY KEY,
    hash       TEXT NOT NULL UNIQUE, -- the token itself is never stored
    role       TEXT NOT NULL,
    prefix     TEXT NOT NULL, -- of the sets that a write token may move
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL -- 0: never
) STRICT, WITHOUT ROWID;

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
    repo       TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (digest, url_key)
) STRICT, WITHOUT ROWID;

CREATE TABLE repos (
    id           TEXT PRIMARY KEY,
    url          TEXT NOT NULL,
    index_digest TEXT NOT NULL, -- the last good index, which the collector spares; '' for a registry
    fresh_at     INTEGER NOT NULL, -- when the origin last served or confirmed it
    asked_at     INTEGER NOT NULL,
    error        TEXT NOT NULL -- of the last asking, or ''
) STRICT, WITHOUT ROWID;
CREATE INDEX repos_index_digest ON repos (index_digest);

CREATE TABLE aliases (
    name    TEXT PRIMARY KEY,
    repo_id TEXT NOT NULL REFERENCES repos ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

-- What a repository has really been seen to publish as a version, which is kept without a leading v.
CREATE TABLE releases (
    repo_id    TEXT NOT NULL,
    chart      TEXT NOT NULL,
    version    TEXT NOT NULL,
    digest     TEXT NOT NULL,
    first_seen INTEGER NOT NULL,
    PRIMARY KEY (repo_id, chart, version, digest)
) STRICT, WITHOUT ROWID;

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
