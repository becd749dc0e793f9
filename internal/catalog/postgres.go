package catalog

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

func (c *Catalog) openPostgres(ctx context.Context) error {
	if scheme, _, _ := strings.Cut(c.config.PostgresURL, "://"); scheme != "postgres" && scheme != "postgresql" {
		return errors.New("--database must begin with postgres://; leave it out for SQLite")
	}
	config, err := pgx.ParseConfig(c.config.PostgresURL)
	if err != nil {
		// The parser's own message can quote a password that it failed to recognise as one.
		return errors.New("--database is not a valid postgres:// URL: check its parameters, and percent-encode the password")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(poolSize)
	db.SetMaxIdleConns(poolSize)
	c.dialect, c.readers, c.writers = postgres, db, db

	// Replicas that start together take turns. The lock ends with the transaction, or with the process.
	turn, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer turn.Rollback() //nolint:errcheck // It has written nothing.
	if _, err := turn.ExecContext(ctx, `SELECT pg_advisory_xact_lock(hashtext('larder migrations'))`); err != nil {
		return err
	}
	return c.migrate(ctx)
}
