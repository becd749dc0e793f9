-- +goose Up
CREATE TABLE repos (
    id           TEXT COLLATE "C" PRIMARY KEY,
    url          TEXT NOT NULL,
    index_digest TEXT COLLATE "C" NOT NULL, -- the last good index, which the collector spares; '' for a registry
    fresh_at     BIGINT NOT NULL,           -- when the origin last served or confirmed it
    asked_at     BIGINT NOT NULL,
    error        TEXT NOT NULL              -- of the last asking, or ''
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

ALTER TABLE entries ADD COLUMN repo TEXT NOT NULL DEFAULT '';
ALTER TABLE entries ADD COLUMN chart TEXT NOT NULL DEFAULT '';
ALTER TABLE entries ADD COLUMN version TEXT NOT NULL DEFAULT '';
ALTER TABLE drift ADD COLUMN repo TEXT NOT NULL DEFAULT '';
