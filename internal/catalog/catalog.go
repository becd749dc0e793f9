// Package catalog owns all SQL. It decides what exists: blobs, sources, sets, batches and the leases on them.
//
// One body of code serves Postgres and SQLite; dialect.go has all that differs. Each exported method is at most
// one transaction, and takes its times from the database's clock. The package knows nothing of HTTP or of
// the bytes of a blob.
package catalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// ErrNotFound says that the catalog has no such row.
var ErrNotFound = errors.New("not found")

// Config says where a catalog is, and what it promises.
type Config struct {
	PostgresURL string // if empty, the catalog is SQLite in Dir
	Dir         string

	Grace         time.Duration // how long a held blob is certain to stay
	KeepRevisions int
	LeaseTerm     time.Duration // default: 15 s

	RoundTrip func() // if not nil, called for each statement sent
}

// Catalog is safe for concurrent use, by many goroutines and many processes.
type Catalog struct {
	config  Config
	dialect *dialect
	known   int64 // the newest migration that this program has
	// On Postgres these are one pool. SQLite has a single writer, and waiting for it in the pool is fair
	// where waiting in SQLite's busy handler is not.
	readers, writers *sql.DB
	group            *group // nil on Postgres, which groups commits itself
}

// poolSize bounds a process's connections. Nothing waits for a download while holding one.
const poolSize = 10

// Open connects to a catalog, and creates or migrates its schema.
func Open(ctx context.Context, config Config) (*Catalog, error) {
	if config.LeaseTerm == 0 {
		config.LeaseTerm = 15 * time.Second
	}
	if config.RoundTrip == nil {
		config.RoundTrip = func() {}
	}
	c := &Catalog{config: config}
	open := c.openSQLite
	if config.PostgresURL != "" {
		open = c.openPostgres
	}
	if err := open(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open the catalog: %w", err), c.Close())
	}
	return c, nil
}

// Kind returns "sqlite" or "postgres".
func (c *Catalog) Kind() string { return c.dialect.name }

// Close closes the connections.
func (c *Catalog) Close() error {
	var errs []error
	for _, db := range []*sql.DB{c.readers, c.writers} {
		if db != nil {
			errs = append(errs, db.Close())
		}
	}
	return errors.Join(errs...)
}
