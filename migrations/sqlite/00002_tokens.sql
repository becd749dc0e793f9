-- +goose Up
CREATE TABLE tokens (
    name       TEXT PRIMARY KEY,
    hash       TEXT NOT NULL UNIQUE, -- the token itself is never stored
    role       TEXT NOT NULL,
    prefix     TEXT NOT NULL,                    -- of the sets that a write token may move
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL                   -- 0: never
) STRICT, WITHOUT ROWID;
