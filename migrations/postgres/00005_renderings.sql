-- +goose Up
ALTER TABLE entries ADD COLUMN inputs TEXT NOT NULL DEFAULT ''; -- JSON: what a rendering was made from
