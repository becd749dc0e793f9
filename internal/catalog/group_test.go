package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestFailedMemberOfAGroupLosesOnlyItsOwnWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := open(t, Config{Dir: t.TempDir()})
		errRefused, release := errors.New("refused"), make(chan struct{})
		errs := make([]error, 6)
		var members sync.WaitGroup
		var transactions []session
		for i := range errs {
			ctx, leave := context.WithCancel(t.Context())
			defer leave()
			members.Go(func() {
				errs[i] = c.together(ctx, func(ctx context.Context, tx session) error {
					<-release
					transactions = append(transactions, tx)
					leave() // A caller who leaves now must not undo the others' work.
					if err := tx.exec(ctx, `INSERT INTO loose_objects VALUES ($1, '')`, fmt.Sprint(i)); err != nil || i%2 == 1 {
						return err
					}
					return errRefused
				})
			})
			synctest.Wait() // The first leads, and the others wait.
		}
		close(release)
		members.Wait()

		if want := []error{errRefused, nil, errRefused, nil, errRefused, nil}; !slices.Equal(errs, want) {
			t.Errorf("the members got %v", errs)
		}
		if kept := must(c.Condemned(t.Context(), "", 10)); !slices.Equal(kept, []string{"1", "3", "5"}) {
			t.Errorf("the catalog has %q", kept)
		}
		if n := len(slices.Compact(transactions)); n != 1 {
			t.Errorf("they took %d transactions", n)
		}
	})
}

// inOneGroup has each piece of work join the group of the first, and returns their errors. It needs a synctest bubble.
func inOneGroup(t *testing.T, c *Catalog, works ...func(context.Context, session) error) []error {
	errs, release := make([]error, len(works)), make(chan struct{})
	var members sync.WaitGroup
	for i, work := range works {
		members.Go(func() {
			defer func() {
				if p := recover(); p != nil {
					errs[i] = fmt.Errorf("panic: %v", p)
				}
			}()
			errs[i] = c.together(t.Context(), func(ctx context.Context, tx session) error {
				<-release
				return work(ctx, tx)
			})
		})
		synctest.Wait()
	}
	close(release)
	members.Wait()
	return errs
}

func loosen(key string) func(context.Context, session) error {
	return func(ctx context.Context, tx session) error {
		return tx.exec(ctx, `INSERT INTO loose_objects VALUES ($1, '')`, key)
	}
}

func TestGroupReportsJustWhatItCommitted(t *testing.T) {
	for name, mishap := range map[string]func(context.Context, session) error{
		"panic":     func(context.Context, session) error { panic("a bug") },
		"full disk": loosen(strings.Repeat("x", 1<<20)),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := open(t, Config{Dir: t.TempDir()})
				c.mustExec(t, `PRAGMA max_page_count = 1`) // no more than it has
				errs := inOneGroup(t, c, loosen("a"), loosen("b"), mishap)
				if errs[2] == nil {
					t.Error("the mishap was no error")
				}
				if err := c.together(t.Context(), loosen("c")); err != nil {
					t.Errorf("the next group got %v", err)
				}
				kept := must(c.Condemned(t.Context(), "", 10))
				for i, key := range []string{"a", "b"} {
					if slices.Contains(kept, key) != (errs[i] == nil) {
						t.Errorf("%s got %v, and the catalog has %q", key, errs[i], kept)
					}
				}
			})
		})
	}
}

func TestNoWriteWaitsForEverOnSQLite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := open(t, Config{Dir: t.TempDir()})
		writer := must(c.writers.Conn(t.Context()))
		defer writer.Close()

		ctx, leave := context.WithCancel(t.Context())
		var writes sync.WaitGroup
		began := time.Now()
		writes.Go(func() {
			if err := c.together(ctx, loosen("a")); !errors.Is(err, context.Canceled) {
				t.Errorf("a leader who left got %v", err)
			}
		})
		synctest.Wait()
		leave()
		writes.Wait()

		for range 10 {
			writes.Go(func() {
				if c.together(t.Context(), loosen("a")) == nil || c.Forget(t.Context(), "a") == nil {
					t.Error("a write went by the writer")
				}
			})
		}
		writes.Wait()
		if waited := time.Since(began); waited > 3*statementTimeout { // on the bubble's clock
			t.Errorf("the last write gave up after %v", waited)
		}
	})
}
