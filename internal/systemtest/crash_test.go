//go:build unix

package systemtest

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/larder-cache/larder/api"
)

// steps are those of a miss, as the service logs them.
var steps = []string{"claimed", "downloaded", "reserved", "stored", "committed"}

func killAt(step string) func(*settings) { return func(s *settings) { s.KillAt = step } }
func waitAt(step string) func(*settings) { return func(s *settings) { s.WaitAt = step } }

// dieAt has a new replica accept a batch that moves the set prod, and kill itself at a step of its one miss.
func (c *cluster) dieAt(t *testing.T, step string, a api.Artifact) {
	t.Helper()
	victim := c.startOne(t, killAt(step))
	_, _ = victim.submit(t.Context(), list("prod", a), patience) // It dies before it can answer.
	victim.awaitLog(t, trapped)
	await(t, victim.exited, "the replica's death")
}

// wantTakeover checks that heir completes the only batch, whose owner has just died, and leaves nothing over.
func (c *cluster) wantTakeover(t *testing.T, heir *replica, a api.Artifact, downloads int) {
	t.Helper()
	died := time.Now()
	ids := c.column(t, `SELECT id FROM batches WHERE status = 'running'`)
	if len(ids) != 1 {
		t.Fatalf("the running batches are %v, want one", ids)
	}
	wantStatus(t, heir.outcome(t, ids[0]), api.BatchCompleted)
	t.Logf("completed %.1f s after the kill", time.Since(died).Seconds())

	heir.wantProd(t, 1, a)
	if n := c.origin.RequestsFor(a.Name); n != downloads {
		t.Errorf("the origin got %d requests, want %d", n, downloads)
	}
	c.wantTidy(t, heir)
}

func TestKillAtEachStepOfAMiss(t *testing.T) {
	t.Parallel()
	downloads := map[string]int{"claimed": 1, "downloaded": 2, "reserved": 2, "stored": 2, "committed": 1}
	for _, step := range steps {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			each(t, everyCatalog, func(t *testing.T, c *cluster) {
				heir, a := c.startOne(t), publish(c.origin, 1, 100_000)
				c.dieAt(t, step, a)
				c.wantTakeover(t, heir, a, downloads[step])
			})
		})
	}
}

func TestRestartedReplicaFinishesItsOwnBatch(t *testing.T) {
	t.Parallel()
	each(t, []backend{sharedFolder, postgresMinIO}, func(t *testing.T, c *cluster) {
		a := publish(c.origin, 1, 100_000)
		c.dieAt(t, "stored", a)
		c.wantTakeover(t, c.startOne(t), a, 2)
	})
}

func TestKillDuringADownload(t *testing.T) {
	t.Parallel()
	each(t, everyCatalog, func(t *testing.T, c *cluster) {
		replicas, a := c.start(t, 2), publish(c.origin, 1, 1<<20)
		halfWay, release := c.origin.Gate(a.Name)
		replicas[0].begin(t, list("prod", a))
		await(t, halfWay, "half of the download")
		replicas[0].kill()
		release()
		c.wantTakeover(t, replicas[1], a, 2)
	})
}

func TestKillDuringAMultipartUpload(t *testing.T) {
	t.Parallel()
	each(t, everyDriver, func(t *testing.T, c *cluster) {
		storage, throughProxy := c.proxyStorage(t)
		heir, victim, a := c.startOne(t), c.startOne(t, throughProxy), publish(c.origin, 1, 17<<20)
		stalled := storage.stallAfter(4 << 20)
		victim.begin(t, list("prod", a))
		await(t, stalled, "a part of the upload")
		victim.kill()

		keys := c.column(t, `SELECT object_key FROM loose_objects`)
		if len(keys) != 1 {
			t.Fatalf("the pending objects are %v, want one", keys)
		}
		unfinished := func() int {
			page, err := c.s3.ListMultipartUploads(t.Context(), c.bucket.Name, keys[0], "", "", "", 10)
			check(t, err)
			return len(page.Uploads)
		}
		if n := unfinished(); n != 1 {
			t.Fatalf("the kill left %d unfinished uploads, want 1", n)
		}
		c.wantTakeover(t, heir, a, 2)
		if n := unfinished(); n != 0 {
			t.Errorf("the collection left %d unfinished uploads", n)
		}
	})
}

func TestOwnerPausedPastItsLeaseDoesNoHarm(t *testing.T) {
	t.Parallel()
	for _, step := range []string{"downloaded", "reserved", "stored"} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			each(t, everyCatalog, func(t *testing.T, c *cluster) {
				heir, owner := c.startOne(t), c.startOne(t, waitAt(step))
				first, second := publish(c.origin, 1, 100_000), publish(c.origin, 2, 100_000)
				id := owner.begin(t, list("prod", first))
				owner.awaitLog(t, trapped)
				c.pause(t, owner)

				// The world moves on: the batch ends, the set moves again, and the owner's key is collected.
				batch := heir.outcome(t, id)
				wantStatus(t, batch, api.BatchCompleted)
				heir.ensure(t, list("prod", second))
				c.wantTidy(t, heir)
				objects := c.objects(t)

				check(t, owner.process.Signal(syscall.SIGCONT))
				owner.awaitLog(t, batchGivenUp)
				eventually(t, func() error {
					if n := owner.metric(t, "larder_downloads_in_flight"); n > 0 {
						return fmt.Errorf("the owner still has %v downloads", n)
					}
					return nil
				})

				if diff := cmp.Diff(batch, heir.outcome(t, id)); diff != "" {
					t.Errorf("the owner changed the batch:\n%s", diff)
				}
				c.wantTidy(t, heir)
				if diff := cmp.Diff(objects, c.objects(t)); diff != "" {
					t.Errorf("the owner changed storage:\n%s", diff)
				}
				owner.wantProd(t, 2, second)
				owner.wantBlob(t, first.SHA256)
			})
		})
	}
}

// batchGivenUp is what a replica logs when its turn at a batch ends before the batch does.
const batchGivenUp = "batch is left for its next owner"

// pause stops a process. On SQLite it does so between two of its writes, since a process that is
// stopped within one keeps the only write lock, and all the others must wait for it.
func (c *cluster) pause(t *testing.T, r *replica) {
	t.Helper()
	tx, err := c.db.BeginTx(t.Context(), nil)
	check(t, err)
	check(t, r.process.Signal(syscall.SIGSTOP))
	check(t, tx.Rollback())
}
