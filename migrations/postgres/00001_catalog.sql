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
    filename   TEXT NOT NULL,            -- the first name that it arrived under
    uploaded   BOOLEAN NOT NULL,         -- no origin can give it back, so it is never collected
    fault      TEXT NOT NULL DEFAULT '', -- 'lost' or 'damaged' until it is stored again
    created_at BIGINT NOT NULL,
    used_at    BIGINT NOT NULL,
    keep_until BIGINT NOT NULL,
    checked_at BIGINT NOT NULL           -- when its object was last hashed
);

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
    checked_at    BIGINT NOT NULL
);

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
    PRIMARY KEY (set_name, revision, name),
    FOREIGN KEY (set_name, revision) REFERENCES revisions ON DELETE CASCADE
);
CREATE INDEX entries_digest ON entries (digest);

CREATE TABLE batches (
    seq         BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id          TEXT COLLATE "C" NOT NULL UNIQUE,
    status      TEXT NOT NULL,
    set_name    TEXT NOT NULL,
    dry_run     BOOLEAN NOT NULL,
    created_by  TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    finished_at BIGINT NOT NULL DEFAULT 0,
    revision    BIGINT NOT NULL DEFAULT 0,
    moved       BOOLEAN NOT NULL DEFAULT FALSE,
    superseded  BOOLEAN NOT NULL DEFAULT FALSE,
    request     BYTEA, -- JSON, kept while another process may have to finish the batch
    report      BYTEA  -- JSON: the results so far
);
CREATE INDEX batches_running ON batches (seq) WHERE status = 'running';
