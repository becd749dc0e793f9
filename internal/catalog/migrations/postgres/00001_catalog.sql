-- Times are milliseconds since 1970 on the database's clock. Hashes are lower-case hex.

-- +goose Up
CREATE TABLE settings (
    name  TEXT COLLATE "C" PRIMARY KEY,
    value TEXT NOT NULL
);
-- The oldest program that may use this schema, named by the newest migration that it knows.
INSERT INTO settings (name, value) VALUES ('oldest_program', '1');

CREATE TABLE blobs (
    digest     TEXT COLLATE "C" PRIMARY KEY,
    object_key TEXT NOT NULL,
    size       BIGINT NOT NULL,
    filename   TEXT NOT NULL, -- the first name that it arrived under
    uploaded   BOOLEAN NOT NULL, -- no origin can give it back, so it is never collected
    fault      TEXT NOT NULL DEFAULT '', -- 'lost' or 'damaged' until it is stored again
    created_at BIGINT NOT NULL,
    used_at    BIGINT NOT NULL,
    keep_until BIGINT NOT NULL,
    checked_at BIGINT NOT NULL -- when its object was last hashed
);
CREATE INDEX blobs_checked_at ON blobs (checked_at);
CREATE INDEX blobs_created_at ON blobs (created_at, digest);
CREATE INDEX blobs_faulty ON blobs (created_at, digest) WHERE fault <> '';
CREATE INDEX blobs_size ON blobs (size, digest);

-- Objects that are no blob's: pending while their lease stands, condemned otherwise.
CREATE TABLE loose_objects (
    object_key  TEXT COLLATE "C" PRIMARY KEY,
    lease_token TEXT NOT NULL
);

CREATE TABLE leases (
    name       TEXT COLLATE "C" PRIMARY KEY,
    token      TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    note       TEXT NOT NULL DEFAULT '' -- what the owner left for those who waited
);

-- A URL can be longer than an index entry, so a source is keyed by the URL's hash.
CREATE TABLE sources (
    url_key       TEXT COLLATE "C" PRIMARY KEY,
    url           TEXT NOT NULL,
    digest        TEXT COLLATE "C" NOT NULL,
    etag          TEXT NOT NULL,
    last_modified TEXT NOT NULL,
    checks        BIGINT NOT NULL, -- how many times the origin has answered
    checked_at    BIGINT NOT NULL,
    had_user_info BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX sources_checked_at ON sources (checked_at, url_key);

CREATE TABLE sightings (
    url_key    TEXT COLLATE "C" NOT NULL REFERENCES sources ON DELETE CASCADE,
    digest     TEXT COLLATE "C" NOT NULL,
    size       BIGINT NOT NULL,
    filename   TEXT NOT NULL,
    first_seen BIGINT NOT NULL,
    last_seen  BIGINT NOT NULL,
    PRIMARY KEY (url_key, digest)
);
CREATE INDEX sightings_digest ON sightings (digest);

-- A deleted set keeps its row, so that its numbers are never used again and no older batch brings it back.
CREATE TABLE sets (
    name     TEXT COLLATE "C" PRIMARY KEY,
    revision BIGINT NOT NULL,
    fence    BIGINT NOT NULL -- the lowest batch seq that may still move it
);

CREATE TABLE revisions (
    set_name       TEXT COLLATE "C" NOT NULL REFERENCES sets,
    revision       BIGINT NOT NULL,
    list_hash      TEXT NOT NULL,
    artifact_count BIGINT NOT NULL,
    size           BIGINT NOT NULL,
    created_at     BIGINT NOT NULL,
    created_by     TEXT NOT NULL,
    PRIMARY KEY (set_name, revision)
);

CREATE TABLE entries (
    set_name TEXT COLLATE "C" NOT NULL,
    revision BIGINT NOT NULL,
    name     TEXT COLLATE "C" NOT NULL,
    url      TEXT NOT NULL,
    pinned   BOOLEAN NOT NULL,
    digest   TEXT COLLATE "C" NOT NULL REFERENCES blobs,
    size     BIGINT NOT NULL,
    filename TEXT NOT NULL,
    repo     TEXT NOT NULL DEFAULT '',
    chart    TEXT NOT NULL DEFAULT '',
    version  TEXT NOT NULL DEFAULT '',
    inputs   TEXT NOT NULL DEFAULT '', -- JSON: what a rendering was made from
    PRIMARY KEY (set_name, revision, name),
    FOREIGN KEY (set_name, revision) REFERENCES revisions ON DELETE CASCADE
);
CREATE INDEX entries_digest ON entries (digest);
CREATE INDEX entries_url ON entries USING hash (url) WHERE url <> '';

CREATE TABLE batches (
    seq            BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id             TEXT COLLATE "C" NOT NULL UNIQUE,
    status         TEXT NOT NULL,
    set_name       TEXT NOT NULL,
    dry_run        BOOLEAN NOT NULL,
    created_by     TEXT NOT NULL,
    created_at     BIGINT NOT NULL,
    finished_at    BIGINT NOT NULL DEFAULT 0,
    revision       BIGINT NOT NULL DEFAULT 0,
    moved          BOOLEAN NOT NULL DEFAULT FALSE,
    superseded     BOOLEAN NOT NULL DEFAULT FALSE,
    artifact_count BIGINT NOT NULL DEFAULT 0,
    fetched_count  BIGINT NOT NULL DEFAULT 0,
    failed_count   BIGINT NOT NULL DEFAULT 0,
    cause          TEXT NOT NULL DEFAULT '', -- its first failure
    -- These come last, since SQLite reads through a long value to reach the next.
    request        BYTEA, -- JSON, kept while another process may have to finish the batch
    report         BYTEA -- JSON: the results so far
);
CREATE INDEX batches_running ON batches (seq) WHERE status = 'running';
CREATE INDEX batches_created_at ON batches (created_at);
CREATE INDEX batches_failed ON batches (seq) WHERE status = 'failed';
-- Hashes do not compress, and trying slows a batch of hits.
ALTER TABLE batches ALTER request SET STORAGE EXTERNAL, ALTER report SET STORAGE EXTERNAL;

CREATE TABLE tokens (
    name       TEXT COLLATE "C" PRIMARY KEY,
    hash       TEXT COLLATE "C" NOT NULL UNIQUE, -- the token itself is never stored
    role       TEXT NOT NULL,
    prefix     TEXT NOT NULL, -- of the sets that a write token may move
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL -- 0: never
);

-- The last word on whether a URL still serves the hash that a set pins for it.
CREATE TABLE drift (
    digest     TEXT COLLATE "C" NOT NULL,
    url_key    TEXT COLLATE "C" NOT NULL,
    url        TEXT NOT NULL,
    state      TEXT NOT NULL, -- '' if it does; else 'changed', 'gone' or 'unreachable'
    actual     TEXT NOT NULL, -- the hash served instead, or ''
    detail     TEXT NOT NULL,
    since      BIGINT NOT NULL,
    checked_at BIGINT NOT NULL,
    due_at     BIGINT NOT NULL,
    repo       TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (digest, url_key)
);

CREATE TABLE repos (
    id           TEXT COLLATE "C" PRIMARY KEY,
    url          TEXT NOT NULL,
    index_digest TEXT COLLATE "C" NOT NULL, -- the last good index, which the collector spares; '' for a registry
    fresh_at     BIGINT NOT NULL, -- when the origin last served or confirmed it
    asked_at     BIGINT NOT NULL,
    error        TEXT NOT NULL -- of the last asking, or ''
);
CREATE INDEX repos_index_digest ON repos (index_digest);

CREATE TABLE aliases (
    name    TEXT COLLATE "C" PRIMARY KEY,
    repo_id TEXT COLLATE "C" NOT NULL REFERENCES repos ON DELETE CASCADE
);

-- What a repository has really been seen to publish as a version, which is kept without a leading v.
CREATE TABLE releases (
    repo_id    TEXT COLLATE "C" NOT NULL,
    chart      TEXT COLLATE "C" NOT NULL,
    version    TEXT COLLATE "C" NOT NULL,
    digest     TEXT COLLATE "C" NOT NULL,
    first_seen BIGINT NOT NULL,
    PRIMARY KEY (repo_id, chart, version, digest)
);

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
