package catalog

import (
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// each runs a test on an empty catalog of each dialect.
func each(t *testing.T, test func(t *testing.T, c *Catalog)) {
	t.Run("sqlite", func(t *testing.T) { test(t, open(t, Config{Dir: t.TempDir()})) })
	t.Run("postgres", func(t *testing.T) { test(t, open(t, Config{PostgresURL: testenv.Postgres(t)})) })
}

func open(t *testing.T, config Config) *Catalog {
	t.Helper()
	config.Grace, config.KeepRevisions = time.Hour, 1
	c := must(Open(t.Context(), config))
	t.Cleanup(func() { c.Close() })
	return c
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (c *Catalog) mustExec(t *testing.T, statement string) {
	t.Helper()
	if err := c.write().exec(t.Context(), statement); err != nil {
		t.Fatal(err)
	}
}

// reserve begins to add a blob, as a miss does.
func (c *Catalog) reserve(t *testing.T, content string) (Blob, Lease) {
	t.Helper()
	lease, ok, err := c.Claim(t.Context(), content)
	b := Blob{Digest: digest.Of([]byte(content)), Key: content + lease.Token}
	if err = errors.Join(err, c.Reserve(t.Context(), lease, b.Key)); err != nil || !ok {
		t.Fatal(ok, err)
	}
	return b, lease
}

// addExpired adds a blob that is past its deadline.
func (c *Catalog) addExpired(t *testing.T, content string) []digest.Digest {
	t.Helper()
	b, lease := c.reserve(t, content)
	must(c.Commit(t.Context(), lease, b, Source{}))
	c.mustExec(t, `UPDATE blobs SET keep_until = 1 WHERE digest = '`+b.Digest.String()+`'`)
	return []digest.Digest{b.Digest}
}

func TestCatalogDecidesWhatExists(t *testing.T) {
	each(t, func(t *testing.T, c *Catalog) {
		ctx := t.Context()
		condemned := func() []string {
			if err := c.ClearLeases(ctx); err != nil {
				t.Fatal(err)
			}
			return must(c.Condemned(ctx, "", 10))
		}
		b, lease := c.reserve(t, "a")
		if len(must(c.Unknown(ctx, []string{b.Key}))) != 0 || len(condemned()) != 0 || len(must(c.Hold(ctx, []digest.Digest{b.Digest}))) != 0 {
			t.Fatal("a pending object is unknown, condemned or held")
		}
		c.mustExec(t, `UPDATE leases SET expires_at = 1`)
		if got := condemned(); len(got) != 1 || got[0] != b.Key {
			t.Fatalf("with its owner dead, the condemned are %v", got)
		}
		if _, err := c.Commit(ctx, lease, b, Source{URL: "http://origin/a"}); !errors.Is(err, ErrLeaseLost) {
			t.Fatalf("a late owner's commit gave %v", err)
		}
		if totals := must(c.Totals(ctx)); totals != (Totals{}) {
			t.Errorf("a late owner left %+v", totals)
		}

		taken := must(c.Condemn(ctx, c.addExpired(t, "b")))
		if len(taken) != 1 || len(condemned()) != 2 {
			t.Errorf("the row of a condemned object went before the object: %v", condemned())
		}
	})
}

func TestLeaseHasOneOwnerAndIsRenewed(t *testing.T) {
	each(t, func(t *testing.T, c *Catalog) {
		first, _, _ := c.Claim(t.Context(), "x")
		if _, ok, err := c.Claim(t.Context(), "x"); ok || err != nil {
			t.Fatalf("a second claim: %v, %v", ok, err)
		}
		c.mustExec(t, `UPDATE leases SET expires_at = 1`)
		c.config.LeaseTerm = 300 * time.Millisecond
		ctx, stop := c.Keep(t.Context(), first)
		defer stop()
		for !must(c.LeaseState(t.Context(), "x")).Taken && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		c.mustExec(t, `UPDATE leases SET token = 'another owner', expires_at = {now} + 60000`)
		<-ctx.Done()
		c.Release(t.Context(), first, "")
		if !must(c.LeaseState(t.Context(), "x")).Taken {
			t.Error("an earlier owner released another's lease")
		}
	})
}

func TestOldBatchesExpire(t *testing.T) {
	each(t, func(t *testing.T, c *Catalog) {
		ended, lease, err := c.Accept(t.Context(), Batch{})
		running, _, err2 := c.Accept(t.Context(), Batch{})
		ended.Status = Completed
		must(c.Finish(t.Context(), lease, ended, nil))
		c.mustExec(t, `UPDATE batches SET created_at = 1`)
		if err := errors.Join(err, err2, c.ExpireBatches(t.Context(), time.Hour)); err != nil {
			t.Fatal(err)
		}
		if _, err := c.Batch(t.Context(), ended.ID); !errors.Is(err, ErrNotFound) || must(c.BatchStatus(t.Context(), running.ID)) != Running {
			t.Errorf("the batch that ended gives %v", err)
		}
	})
}

func TestProcessesThatStartTogetherMigrateOnce(t *testing.T) {
	for name, config := range map[string]func() Config{
		"sqlite":   func() Config { return Config{Dir: t.TempDir()} },
		"postgres": func() Config { return Config{PostgresURL: testenv.Postgres(t)} },
	} {
		config := config()
		var together sync.WaitGroup
		for range 6 {
			together.Go(func() {
				c, err := Open(t.Context(), config)
				if err != nil {
					t.Errorf("%s: %v", name, err)
					return
				}
				c.Close()
			})
		}
		together.Wait()
	}
}

func TestSchemaStatesTheOldestProgramThatMayUseIt(t *testing.T) {
	each(t, func(t *testing.T, c *Catalog) {
		c.mustExec(t, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, TRUE)`)
		open(t, c.config) // A rolling upgrade: the schema is newer, and admits this program.
		c.mustExec(t, `UPDATE settings SET value = '999' WHERE name = 'oldest_program'`)
		if _, err := Open(t.Context(), c.config); err == nil || !strings.Contains(err.Error(), "too old") {
			t.Errorf("got %v", err)
		}
		if err := c.Ping(t.Context()); err == nil || !strings.Contains(err.Error(), "too old") {
			t.Errorf("a program that was running already gets %v", err)
		}
	})
}
