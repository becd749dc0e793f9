package cache

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/larder-cache/larder/api"
)

// A Download is the work on one missing artifact, shared by everyone in this process who asks for it meanwhile.
type Download struct {
	artifact    Artifact
	done, total atomic.Int64
	ended       chan struct{}
	outcome     Outcome
}

// Fetch starts the work on an artifact that Hits left undecided, or joins that on an equal one.
func (c *Cache) Fetch(a Artifact) *Download {
	id := a.Identity()
	c.mu.Lock()
	defer c.mu.Unlock()
	if d, ok := c.flights[id]; ok {
		return d
	}
	d := &Download{artifact: a, ended: make(chan struct{})}
	if err := c.ctx.Err(); err != nil {
		d.outcome = failed(storageFailure(err))
		close(d.ended)
		return d
	}
	c.flights[id] = d
	c.running.Go(func() {
		outcome := c.resolve(c.ctx, d)
		c.mu.Lock()
		delete(c.flights, id)
		c.mu.Unlock()
		d.outcome = outcome
		close(d.ended)
	})
	return d
}

// resolve takes each way to an artifact in turn: its own URLs, others known for its blob, and what is held regardless.
func (c *Cache) resolve(ctx context.Context, d *Download) Outcome {
	outcome, err := c.miss(ctx, d)
	if f, ok := errors.AsType[*api.Failure](err); ok && d.artifact.Pinned() && f.Code != api.CodeStorageError {
		outcome, err = c.repair(ctx, d, f)
	}
	if err != nil {
		return c.FallBack(ctx, d.artifact, AsFailure(err))
	}
	return outcome
}

// Wait returns the outcome. If ctx ends first, it returns ctx's error and the download goes on.
func (d *Download) Wait(ctx context.Context) (Outcome, error) {
	select {
	case <-d.ended:
		return d.outcome, nil
	case <-ctx.Done():
		return Outcome{}, ctx.Err()
	}
}

// Progress returns the bytes received so far, and the number announced (0 if unknown).
func (d *Download) Progress() (done, total int64) { return d.done.Load(), d.total.Load() }

func (d *Download) setProgress(done, total int64) {
	d.done.Store(done)
	d.total.Store(max(total, 0))
}
