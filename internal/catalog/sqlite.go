package catalog

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	modernc "modernc.org/sqlite"
)

func (c *Catalog) openSQLite(ctx context.Context) error {
	path := filepath.Join(c.config.Dir, "catalog.db")
	turn := flock.New(path + ".lock")
	if _, err := turn.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer turn.Close()

	open := func(connections int, query string) *sql.DB {
		dsn := url.URL{
			Scheme:   "file",
			Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
			RawQuery: "_pragma=busy_timeout(30000)&" + query,
		}
		db := sql.OpenDB(connector(dsn.String()))
		db.SetMaxOpenConns(connections)
		db.SetMaxIdleConns(connections)
		return db
	}
	c.dialect, c.group = sqlite, newGroup()
	c.writers = open(1, "_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)&_pragma=temp_store(MEMORY)&_txlock=immediate")
	c.readers = open(poolSize, "_pragma=query_only(ON)")
	return c.migrate(ctx)
}

// A connector opens connections to SQLite that keep their statements parsed, as pgx's do.
// Parsing is otherwise half the cost of a small query.
type connector string

func (connector) Driver() driver.Driver { return new(modernc.Driver) }

func (dsn connector) Connect(context.Context) (driver.Conn, error) {
	conn, err := dsn.Driver().Open(string(dsn))
	if err != nil {
		return nil, err
	}
	return &preparing{sqliteConn: conn.(sqliteConn), statements: map[string]statement{}}, nil
}

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.SessionResetter
	driver.Validator
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// preparing needs no bound, since no value is ever part of a statement's text.
// It relies on a query's rows being closed before the next query, which [all] sees to.
type preparing struct {
	sqliteConn
	statements map[string]statement
}

func (p *preparing) prepared(ctx context.Context, query string) (statement, error) {
	if s, ok := p.statements[query]; ok {
		return s, nil
	}
	s, err := p.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	p.statements[query] = s.(statement)
	return p.statements[query], nil
}

func (p *preparing) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	s, err := p.prepared(ctx, query)
	if err != nil {
		return nil, err
	}
	return s.ExecContext(ctx, args)
}

func (p *preparing) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	s, err := p.prepared(ctx, query)
	if err != nil {
		return nil, err
	}
	return s.QueryContext(ctx, args)
}

func (p *preparing) Close() error {
	var errs []error
	for _, s := range p.statements {
		errs = append(errs, s.Close())
	}
	return errors.Join(append(errs, p.sqliteConn.Close())...)
}
