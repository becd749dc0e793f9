//go:build unix

package systemtest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/larder-cache/larder/api"
)

const (
	soakGrace     = 2 * time.Second
	soakArtifacts = 400 // enough that most go unused for a grace period, and few enough that they come back
	soakSets      = 4
)

// A soak is random work against replicas that keep dying. The seed fixes each actor's choices, but not how they interleave.
type soak struct {
	t         *testing.T
	began     time.Time
	artifacts []api.Artifact
	slots     [3]atomic.Pointer[replica]
	work      sync.WaitGroup

	lists    sync.Map // from the name of a list's first entry to its []api.Artifact
	accepted sync.Map // the ids of batches that were last seen running

	listed, batches, promises, late, moves, rollbacks, pulls, collections atomic.Int64
}

func TestSoak(t *testing.T) {
	seed, kills := number(t, "LARDER_SOAK_SEED", 1), number(t, "LARDER_SOAK_KILLS", 8)
	t.Parallel()
	each(t, everyCatalog, func(t *testing.T, c *cluster) {
		c.Grace, c.Retain, c.KeepRevisions = soakGrace, time.Millisecond, 3
		c.DiskCacheSize = -1 // A copy would hide the loss of its object.
		s := &soak{t: t}
		for i := range soakArtifacts {
			s.artifacts = append(s.artifacts, publish(c.origin, uint64(i), 1+i*i/2))
		}
		for i, r := range c.start(t, len(s.slots)) {
			s.slots[i].Store(r)
		}

		s.began = time.Now()
		ctx, stop := context.WithCancel(t.Context())
		defer s.work.Wait()
		defer stop()
		for i, act := range []func(*rand.Rand){s.ensure, s.ensure, s.moveSet, s.pull, s.collect} {
			s.work.Go(func() {
				for random := rand.New(rand.NewPCG(seed, uint64(i+1))); ctx.Err() == nil; {
					act(random)
					time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
				}
			})
		}
		killed := s.kill(c, rand.New(rand.NewPCG(seed, 0)), int(kills))
		// A slow machine goes on until the run has shown something.
		eventually(t, func() error {
			if !t.Failed() && (s.promises.Load() < 20 || s.pulls.Load() == 0 || s.rollbacks.Load() == 0) {
				return fmt.Errorf("too little was checked: %s", s)
			}
			return nil
		})
		stop()
		s.work.Wait()
		elapsed := time.Since(s.began)

		var collected, atSteps int
		for _, r := range c.replicas {
			collected += r.collected()
			if r.logged(trapped) {
				atSteps++
			}
		}
		t.Logf("seed %d, %.0f s: %d kills (%d at a step of a miss), %d downloads, %d blobs collected, %s",
			seed, elapsed.Seconds(), killed, atSteps, c.origin.Downloads(), collected, s)
		if collected == 0 {
			t.Error("no blob was collected, so no promise was put to the test")
		}
		if !t.Failed() {
			s.settle(c)
		}
	})
}

func (s *soak) String() string {
	return fmt.Sprintf("%d collections, %d batches, %d promises kept (%d more read too late to count), %d set moves, %d rollbacks, %d whole pulls",
		s.collections.Load(), s.batches.Load(), s.promises.Load(), s.late.Load(), s.moves.Load(), s.rollbacks.Load(), s.pulls.Load())
}

func number(t *testing.T, variable string, fallback uint64) uint64 {
	t.Helper()
	text := os.Getenv(variable)
	if text == "" {
		return fallback
	}
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		t.Fatalf("%s must be a whole number, not %q", variable, text)
	}
	return n
}

// kill strikes replicas at random times, and follows each with one that kills itself at a step of a miss.
// It ends with a live replica in each slot.
func (s *soak) kill(c *cluster, random *rand.Rand, kills int) (done int) {
	for ; done < kills && !s.t.Failed(); done++ {
		time.Sleep(time.Duration(random.IntN(1600)) * time.Millisecond)
		slot := &s.slots[random.IntN(len(s.slots))]
		slot.Load().kill()
		if done+1 < kills {
			doomed := c.startOne(s.t, killAt(steps[random.IntN(len(steps))]))
			slot.Store(doomed)
			await(s.t, doomed.exited, "a miss")
			done++
		}
		slot.Store(c.startOne(s.t))
	}
	return done
}

// settle checks what must hold once the kills have stopped.
func (s *soak) settle(c *cluster) {
	t, r := s.t, s.slots[0].Load()
	for id := range s.accepted.Range {
		s.judge(r.outcome(t, id.(string)))
	}
	// In the end the kept revisions' blobs are left, and nothing else.
	eventually(t, func() error {
		_, err := r.Collect(t.Context(), api.CollectRequest{OlderThan: "0s"})
		check(t, err)
		if ids := c.column(t, `SELECT id FROM batches WHERE status = 'running'`); len(ids) > 0 {
			return fmt.Errorf("batches are still running: %v", ids)
		}
		if unkept := c.column(t, `SELECT digest FROM blobs EXCEPT SELECT digest FROM entries`); len(unkept) > 0 {
			return fmt.Errorf("blobs that nothing keeps are left: %v", unkept)
		}
		return c.leftovers(t)
	})
	for set, err := range r.Sets(t.Context(), "") {
		check(t, err)
		for revision, err := range r.Revisions(t.Context(), set.Name) {
			check(t, err)
			check(t, s.pullRevision(r, set.Name, revision.Revision))
		}
	}
	r.wantSound(t)
	// A read repairs a blob whose object has gone, so only the log shows that it had.
	for _, r := range c.replicas {
		for _, fault := range []string{"blob is lost", "blob is damaged"} {
			if line, ok := r.find(fault); ok {
				t.Error(line.text)
			}
		}
	}
}

// collected counts the blobs that the replica has logged as collected.
func (r *replica) collected() (blobs int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, line := range r.log {
		if line.Msg == "collected" {
			blobs += line.Blobs
		}
	}
	return blobs
}
