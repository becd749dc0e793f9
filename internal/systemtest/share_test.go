//go:build unix

package systemtest

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/sync/errgroup"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
)

func TestSixtyCallersOnThreeReplicasAskTheOriginOnce(t *testing.T) {
	each(t, everyBackend, func(t *testing.T, c *cluster) {
		replicas := c.start(t, 3)
		for seed, kind := range []string{"pinned", "unpinned"} {
			t.Run(kind, func(t *testing.T) {
				a := publish(c.origin, uint64(seed), 1<<20)
				want := a.SHA256
				if kind == "unpinned" {
					a.SHA256 = digest.Digest{}
				}
				_, release := c.origin.Gate(a.Name)
				ids := make([]string, 60)
				var callers errgroup.Group
				for i := range ids {
					callers.Go(func() error {
						batch, err := replicas[i%3].submit(t.Context(), list("", a), time.Millisecond)
						if err == nil {
							ids[i] = batch.ID
						}
						return err
					})
				}
				check(t, callers.Wait())
				// An unpinned caller who came after the download would rightly revalidate.
				awaitWaiters(t, replicas, 60, 2)
				release()

				for i, id := range ids {
					batch := replicas[i%3].outcome(t, id)
					wantStatus(t, batch, api.BatchCompleted)
					if got := batch.Artifacts[0].SHA256; got != want {
						t.Errorf("caller %d got %s, want %s", i, got, want)
					}
				}
				if n := c.origin.RequestsFor(a.Name); n != 1 {
					t.Errorf("the origin got %d requests, want 1", n)
				}
			})
		}
		c.wantTidy(t, replicas[0])
	})
}

// awaitWaiters returns once the replicas together have this many batches waiting for a download,
// and this many of them are polling another's lease. Nothing but their stacks tells.
func awaitWaiters(t *testing.T, replicas []*replica, batches, polling int) {
	t.Helper()
	eventually(t, func() error {
		var stacks []byte
		for _, r := range replicas {
			stacks = append(stacks, r.stacks(t)...)
		}
		waiting, polls := bytes.Count(stacks, []byte("cache.(*Download).Wait(")), bytes.Count(stacks, []byte("cache.(*Cache).await("))
		if waiting != batches || polls != polling {
			return fmt.Errorf("%d batches wait and %d replicas poll, want %d and %d", waiting, polls, batches, polling)
		}
		return nil
	})
}

func TestReplicasThatStartTogetherMigrateOnce(t *testing.T) {
	each(t, everyCatalog, func(t *testing.T, c *cluster) {
		replicas := c.start(t, 4)
		applied := c.column(t, `SELECT version_id FROM goose_db_version`)
		if len(applied) < 2 || len(slices.Compact(slices.Clone(applied))) != len(applied) {
			t.Errorf("applied the migrations %v, want each once", applied)
		}
		// They have also agreed on one id for the catalog and its storage, or a later replica would refuse the pair.
		a := publish(c.origin, 1, 1000)
		c.startOne(t).ensure(t, list("prod", a))
		for _, r := range replicas {
			r.wantProd(t, 1, a)
		}
	})
}

func TestAnyReplicaAnswersForAnyBatch(t *testing.T) {
	each(t, everyCatalog, func(t *testing.T, c *cluster) {
		replicas := c.start(t, 2)
		owner, other := replicas[0], replicas[1]
		a := publish(c.origin, 1, 100_000)
		_, release := c.origin.Gate(a.Name)
		id := owner.begin(t, list("prod", a))
		running, err := other.Batch(t.Context(), id)
		check(t, err)
		wantStatus(t, running, api.BatchRunning)

		release()
		got := other.outcome(t, id)
		wantStatus(t, got, api.BatchCompleted)
		if diff := cmp.Diff(owner.outcome(t, id), got, cmpopts.IgnoreFields(api.Result{}, "DownloadURL")); diff != "" {
			t.Errorf("the owner (-) and the other replica (+) differ:\n%s", diff)
		}
		other.wantProd(t, 1, a)
	})
}

func TestFailureIsSharedOnlyWithWaitersOnTheSameURL(t *testing.T) {
	each(t, everyCatalog, func(t *testing.T, c *cluster) {
		replicas := c.start(t, 3)
		good := publish(c.origin, 1, 100_000)
		asked, answer := make(chan struct{}), make(chan struct{})
		arrive := sync.OnceFunc(func() { close(asked) })
		dead := api.Artifact{SHA256: good.SHA256, URL: c.origin.Handle("dead", func(w http.ResponseWriter, r *http.Request) {
			arrive()
			select {
			case <-answer:
				http.NotFound(w, r)
			case <-r.Context().Done():
			}
		})}
		// The gate keeps the good URL from turning the other waiter into a hit.
		_, release := c.origin.Gate(good.Name)

		owner := replicas[0].begin(t, list("", dead))
		await(t, asked, "the owner's request")
		sameURL, otherURL := replicas[1].begin(t, list("", dead)), replicas[2].begin(t, list("", good))
		awaitWaiters(t, replicas, 3, 2)
		close(answer)

		wantFailure(t, replicas[0].outcome(t, owner), api.CodeOriginError)
		wantFailure(t, replicas[1].outcome(t, sameURL), api.CodeOriginError)
		release()
		wantStatus(t, replicas[2].outcome(t, otherURL), api.BatchCompleted)
		if dead, good := c.origin.RequestsFor("dead"), c.origin.RequestsFor(good.Name); dead != 1 || good != 1 {
			t.Errorf("the dead URL got %d requests and the good one %d, want 1 each", dead, good)
		}
	})
}
