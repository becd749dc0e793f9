package catalog

import (
	"context"
	"errors"
	"testing"
)

func TestKeptStatementOutlivesAnInterruptAndAMigration(t *testing.T) {
	c := open(t, Config{Dir: t.TempDir()})
	c.readers.SetMaxOpenConns(1)
	c.addExpired(t, "a")
	const query = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1) SELECT i FROM n CROSS JOIN blobs`
	want := func(when string) {
		t.Helper()
		if rows, err := all(t.Context(), c.read(), scalar[int], query, 2); err != nil || len(rows) != 2 || rows[0] != 1 {
			t.Errorf("%s it gave %v, %v", when, rows, err)
		}
	}
	want("at first")

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, err := all(ctx, c.read(), func(i *int) columns {
		interrupt()
		return columns{i}
	}, query, 10_000_000)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("the interrupted query got %v", err)
	}
	want("after an interrupt")

	c.mustExec(t, `ALTER TABLE blobs ADD COLUMN later TEXT`)
	want("after a migration")
}
