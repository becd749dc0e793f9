package catalog

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

func setOf(name string, digests []digest.Digest) Move {
	m := Move{Set: name}
	for _, d := range digests {
		m.Entries = append(m.Entries, Entry{Name: d.String(), Digest: d})
	}
	return m
}

func TestPresentIsAPromise(t *testing.T) {
	each(t, func(t *testing.T, c *Catalog) {
		ctx := t.Context()
		heldFirst, condemnedFirst, inASet := c.addExpired(t, "a"), c.addExpired(t, "b"), c.addExpired(t, "c")
		if b := must(c.Hold(ctx, heldFirst))[heldFirst[0]]; b.Kept < time.Hour || len(must(c.Condemn(ctx, heldFirst))) != 0 {
			t.Errorf("a held blob is kept for %v, or was condemned", b.Kept)
		}
		if len(must(c.Condemn(ctx, condemnedFirst))) != 1 || len(must(c.Hold(ctx, condemnedFirst))) != 0 {
			t.Error("a condemned blob was held")
		}
		if _, err := c.Move(ctx, setOf("s", condemnedFirst)); !errors.Is(err, ErrBlobGone) {
			t.Errorf("putting a condemned blob in a set gave %v", err)
		}
		must(c.Move(ctx, setOf("s", inASet)))
		c.mustExec(t, `UPDATE blobs SET keep_until = 1`)
		if len(must(c.Condemn(ctx, inASet))) != 0 {
			t.Error("a blob in a set was condemned")
		}
	})
}

// overlap runs second while the transaction of first is still open, and commits that once second has ended or is waiting for it.
func overlap(t *testing.T, c *Catalog, first func(tx session) error, second func()) {
	t.Helper()
	ended := make(chan struct{})
	err := c.transact(t.Context(), func(tx session) error {
		if err := first(tx); err != nil {
			return err
		}
		go func() {
			defer close(ended)
			second()
		}()
		for must(one(t.Context(), c.read(), scalar[int], `SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()`)) == 0 {
			select {
			case <-ended:
				return nil
			case <-time.After(time.Millisecond):
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	<-ended
}

func TestHoldAndCondemnOverlapOnPostgres(t *testing.T) {
	c, ctx := open(t, Config{PostgresURL: testenv.Postgres(t)}), t.Context()
	condemning := func(blob []digest.Digest) func(session) error {
		return func(tx session) error { _, err := condemnLocked(ctx, tx, blob); return err }
	}
	spared := func(blob []digest.Digest) func() {
		return func() {
			if taken, err := c.Condemn(ctx, blob); err != nil || len(taken) != 0 {
				t.Errorf("condemned %v, %v", taken, err)
			}
		}
	}

	blob := c.addExpired(t, "hold first")
	overlap(t, c, func(tx session) error { _, err := c.extend(ctx, tx, blob); return err }, spared(blob))
	spared(blob)()

	blob = c.addExpired(t, "set first")
	overlap(t, c, func(tx session) error { _, err := c.move(ctx, tx, setOf("s", blob), 1); return err }, spared(blob))

	blob = c.addExpired(t, "condemn, then hold")
	overlap(t, c, condemning(blob), func() {
		if held, err := c.Hold(ctx, blob); err != nil || len(held) != 0 {
			t.Errorf("held %v, %v", held, err)
		}
	})

	blob = c.addExpired(t, "condemn, then set")
	overlap(t, c, condemning(blob), func() {
		if _, err := c.Move(ctx, setOf("s", blob)); !errors.Is(err, ErrBlobGone) {
			t.Errorf("got %v", err)
		}
	})
}

// With no grace at all, only the locks stand between the collector and a set.
func TestSetsAndCollectorsRace(t *testing.T) {
	each(t, func(t *testing.T, c *Catalog) {
		c.config.Grace = 0
		ctx := t.Context()
		var moves, condemned atomic.Int64
		var workers sync.WaitGroup
		for worker := range 4 {
			workers.Go(func() {
				random := rand.New(rand.NewPCG(uint64(worker), 1))
				for range 100 {
					var some []digest.Digest
					for _, i := range random.Perm(12)[:3] {
						some = append(some, digest.Of(fmt.Append(nil, i)))
					}
					var err error
					if worker%2 == 0 {
						var taken []Blob
						taken, err = c.Condemn(ctx, some)
						condemned.Add(int64(len(taken)))
					} else {
						for _, d := range some {
							lease, _, _ := c.Claim(ctx, fmt.Sprint(worker))
							must(c.Commit(ctx, lease, Blob{Digest: d, Key: lease.Token}, Source{}))
						}
						if _, err = c.Move(ctx, setOf(fmt.Sprint(worker), some)); err == nil {
							moves.Add(1)
						}
					}
					// The foreign key from entries to blobs turns a set that lost a blob into an error here.
					if err != nil && !errors.Is(err, ErrBlobGone) {
						t.Error(err)
					}
					if worker%2 == 0 {
						time.Sleep(2 * time.Millisecond) // so that the collectors last as long as the movers
					}
				}
			})
		}
		workers.Wait()
		if moves.Load() == 0 || condemned.Load() == 0 {
			t.Errorf("%d moves and %d condemnations are no race", moves.Load(), condemned.Load())
		}
	})
}
