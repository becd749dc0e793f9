-- +goose Up
CREATE TABLE repos (
    id           TEXT PRIMARY KEY,
    url          TEXT NOT NULL,
    index_digest TEXT NOT NULL, -- the last good index, which the collector spares; '' for a registry
    fresh_at     INTEGER NOT NULL,           -- when the origin last served or confirmed it
    asked_at     INTEGER NOT NULL,
    error        TEXT NOT NULL              -- of the last asking, or ''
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

ALTER TABLE entries ADD COLUMN repo TEXT NOT NULL DEFAULT '';
ALTER TABLE entries ADD COLUMN chart TEXT NOT NULL DEFAULT '';
ALTER TABLE entries ADD COLUMN version TEXT NOT NULL DEFAULT '';
ALTER TABLE drift ADD COLUMN repo TEXT NOT NULL DEFAULT '';
