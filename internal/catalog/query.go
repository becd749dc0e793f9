package catalog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// statementTimeout turns a database that has gone silent into an error.
const statementTimeout = 45 * time.Second

// A session runs statements: on a pool, each in a transaction of its own, or inside one transaction.
type session struct {
	catalog *Catalog
	db      interface {
		ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	}
}

func (c *Catalog) read() session  { return session{c, c.readers} }
func (c *Catalog) write() session { return session{c, c.writers} }

// transact runs f in a transaction, and again if Postgres chose it as the victim of a deadlock.
func (c *Catalog) transact(ctx context.Context, f func(tx session) error) error {
	const deadlockDetected, attempts = "40P01", 5
	for attempt := 1; ; attempt++ {
		err := c.transactOnce(ctx, f)
		if pg, ok := errors.AsType[*pgconn.PgError](err); !ok || pg.Code != deadlockDetected || attempt == attempts {
			return err
		}
	}
}

func (c *Catalog) transactOnce(ctx context.Context, f func(tx session) error) error {
	ctx, cancel := context.WithTimeout(ctx, 2*statementTimeout)
	defer cancel()
	c.config.RoundTrip()
	// The locking of blobs relies on each statement seeing what was committed before it.
	tx, err := c.writers.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return failed(err)
	}
	defer tx.Rollback() //nolint:errcheck // After a commit it does nothing; before one, f's error says more.
	s := session{c, tx}
	if c.dialect.prelude != "" {
		if err := s.exec(ctx, c.dialect.prelude); err != nil {
			return err
		}
	}
	if err := f(s); err != nil {
		return err
	}
	c.config.RoundTrip()
	return failed(tx.Commit())
}

// limit gives a statement its deadline. SQLite would start a goroutine to watch for one, and needs it only
// in the queue for its writer: a read waits for nobody, and a transaction has a deadline of its own.
func (s session) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.catalog.dialect == sqlite && s.db != s.catalog.writers {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, statementTimeout)
}

// exec runs a statement that returns no rows.
func (s session) exec(ctx context.Context, query string, args ...any) error {
	_, err := s.count(ctx, query, args...)
	return err
}

// count runs a statement and returns the number of rows that it changed.
func (s session) count(ctx context.Context, query string, args ...any) (int64, error) {
	ctx, cancel := s.limit(ctx)
	defer cancel()
	s.catalog.config.RoundTrip()
	result, err := s.db.ExecContext(ctx, s.catalog.dialect.macros.Replace(query), args...)
	if err != nil {
		return 0, failed(err)
	}
	n, err := result.RowsAffected()
	return n, failed(err)
}

// columns lists where the columns of a row go, in the order that a statement selects them.
type columns []any

// scalar takes a row of one column.
func scalar[T any](v *T) columns { return columns{v} }

// all returns every row of a statement.
func all[T any](ctx context.Context, s session, into func(*T) columns, query string, args ...any) ([]T, error) {
	ctx, cancel := s.limit(ctx)
	defer cancel()
	s.catalog.config.RoundTrip()
	rows, err := s.db.QueryContext(ctx, s.catalog.dialect.macros.Replace(query), args...)
	if err != nil {
		return nil, failed(err)
	}
	defer rows.Close()
	var list []T
	for rows.Next() {
		var v T
		if err := rows.Scan(into(&v)...); err != nil {
			return nil, failed(err)
		}
		list = append(list, v)
	}
	return list, failed(rows.Err())
}

// one returns the only row of a statement, or ErrNotFound.
func one[T any](ctx context.Context, s session, into func(*T) columns, query string, args ...any) (T, error) {
	list, err := all(ctx, s, into, query, args...)
	if err == nil && len(list) == 0 {
		err = ErrNotFound
	}
	if err != nil {
		var none T
		return none, err
	}
	return list[0], nil
}

func failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("catalog: %w", err)
}
