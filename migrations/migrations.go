// Package migrations holds the catalog's schema, as goose migrations for Postgres and for SQLite.
// The two folders describe the same tables. A released migration is never edited.
package migrations

import "embed"

// FS has the folders "postgres" and "sqlite".
//
//go:embed postgres/*.sql sqlite/*.sql
var FS embed.FS
