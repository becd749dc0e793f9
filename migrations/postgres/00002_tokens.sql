-- +goose Up
CREATE TABLE tokens (
    name       TEXT COLLATE "C" PRIMARY KEY,
    hash       TEXT COLLATE "C" NOT NULL UNIQUE, -- the token itself is never stored
    role       TEXT NOT NULL,
    prefix     TEXT NOT NULL,                    -- of the sets that a write token may move
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL                   -- 0: never
);
