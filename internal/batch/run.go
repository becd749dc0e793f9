package batch

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/helm"
)

// A run is this process's turn at a batch.
type run struct {
	*Runner
	record   catalog.Batch
	lease    catalog.Lease
	items    []item
	attended bool
	began    time.Time

	// Equal items share one artifact: items[i] is artifacts[shared[i]].
	artifacts []cache.Artifact
	refs      []helm.Ref // of artifacts
	shared    []int
	charts    *helm.Session
	hits      func() []cache.Outcome // of artifacts; looks only once

	progress  sync.Mutex
	outcomes  []cache.Outcome   // of artifacts
	downloads []*cache.Download // of artifacts

	ended      chan struct{}
	final      *api.Batch // once ended; nil if the turn ended before the batch did
	unrecorded bool       // only this process knows of final
}

// newRun returns a run that still needs its record and its lease.
func newRun(r *Runner, items []item) *run {
	run := &run{Runner: r, items: items, began: time.Now(), shared: make([]int, len(items)), ended: make(chan struct{})}
	type identity struct {
		cache.Identity
		helm.Ref
	}
	index := make(map[identity]int, len(items))
	run.artifacts, run.refs = make([]cache.Artifact, 0, len(items)), make([]helm.Ref, 0, len(items))
	var policy cache.Policy // as far as all the items of a batch share it
	for i, it := range items {
		id := identity{it.Identity(), it.ref}
		policy = cache.Policy{VerifyURL: it.VerifyURL, AllowStale: it.AllowStale, Spender: it.Spender}
		n, ok := index[id]
		if !ok {
			n = len(run.artifacts)
			index[id] = n
			run.artifacts, run.refs = append(run.artifacts, it.Artifact), append(run.refs, it.ref)
		}
		run.shared[i] = n
	}
	run.charts = r.mirror.ForBatch(policy)
	run.hits = sync.OnceValue(func() []cache.Outcome { return r.cache.Hits(r.ctx, run.artifacts) })
	run.outcomes = make([]cache.Outcome, len(run.artifacts))
	run.downloads = make([]*cache.Download, len(run.artifacts))
	return run
}

// execute takes the batch to its end, or leaves it for whoever claims it next.
func (r *run) execute(ctx context.Context) {
	ctx, stopLease := r.catalog.Keep(ctx, r.lease)
	defer stopLease()
	stopReports := r.reportProgress(ctx)
	defer stopReports()

	outcomes := r.hits()
	r.charts.Review(ctx, r.refs, outcomes)
	r.progress.Lock()
	r.outcomes = outcomes
	r.progress.Unlock()

	// A blob can go while the rest of a long batch downloads. It is then fetched again, but not for ever.
	const rounds = 3
	var err error
	for round := 1; ; round++ {
		r.fetchUndecided(ctx)
		if err = r.holdAll(ctx, round >= rounds); err == nil {
			err = r.finish(ctx, catalog.Completed)
		}
		if !errors.Is(err, catalog.ErrBlobGone) {
			break
		}
	}
	if err != nil && r.attended {
		// Nobody is going to take it over, so its caller must not be left to wait.
		final := view(r.record, r.results())
		final.Status, final.Error = api.BatchFailed, &api.Failure{
			Code: api.CodeStorageError, Message: "the batch could not be recorded: " + err.Error(), Retryable: true,
		}
		r.final, r.unrecorded = &final, true
	}
	if err != nil {
		r.log.Warn("batch is left for its next owner", "batch", r.record.ID, "error", err)
		r.catalog.Release(ctx, r.lease, "")
	}
}

// perHost bounds the downloads that one batch has waiting on one host, and so its goroutines.
// The cache's own limits are lower, and decide how many run.
const perHost = 128

// fetchUndecided decides the artifacts that need an origin. Each host has its own queue.
func (r *run) fetchUndecided(ctx context.Context) {
	queues := map[string][]int{}
	for i, o := range r.outcomes {
		if !o.Decided() {
			host := cmp.Or(r.refs[i].ID, r.artifacts[i].URL().Host())
			queues[host] = append(queues[host], i)
		}
	}
	var hosts sync.WaitGroup
	for _, queue := range queues {
		hosts.Go(func() {
			var group errgroup.Group
			group.SetLimit(perHost)
			for _, i := range queue {
				group.Go(func() error { return r.fetch(ctx, i) })
			}
			_ = group.Wait() // Only the end of ctx fails a fetch, and holdAll will meet that too.
		})
	}
	hosts.Wait()
}

func (r *run) fetch(ctx context.Context, i int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	watch := func(download *cache.Download) {
		r.progress.Lock()
		defer r.progress.Unlock()
		r.downloads[i] = download
	}
	var outcome cache.Outcome
	var err error
	if ref := r.refs[i]; ref.ID != "" {
		outcome = r.charts.Ensure(ctx, ref, r.artifacts[i].Digest, watch)
	} else {
		download := r.cache.Fetch(r.artifacts[i])
		watch(download)
		outcome, err = download.Wait(ctx)
	}
	r.progress.Lock()
	r.outcomes[i], r.downloads[i] = outcome, nil
	r.progress.Unlock()
	return err
}
