package batch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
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

// holdAll holds once more every blob whose hold is not fresh, so that the grace period of each runs from the reply.
// Those that have gone become undecided, and the error is ErrBlobGone; in the last round they fail instead.
func (r *run) holdAll(ctx context.Context, lastRound bool) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	var lapsed []int
	var digests []digest.Digest
	for i, o := range r.outcomes {
		if o.Failure == nil && !o.Blob.StillHeld() {
			lapsed, digests = append(lapsed, i), append(digests, o.Blob.Digest)
		}
	}
	held, err := r.catalog.Hold(ctx, digests)
	if err != nil {
		return err
	}
	r.progress.Lock()
	defer r.progress.Unlock()
	for _, i := range lapsed {
		switch _, ok := held[r.outcomes[i].Blob.Digest]; {
		case ok:
		case lastRound:
			r.outcomes[i] = cache.Outcome{Status: api.ResultFailed, Failure: &api.Failure{
				Code: api.CodeStorageError, Retryable: true,
				Message: "the blob kept being collected before the batch ended: --grace is too short for this batch",
			}}
		default:
			r.outcomes[i], err = cache.Outcome{}, catalog.ErrBlobGone
		}
	}
	return err
}

// finish records the batch's end, and moves its set if every artifact succeeded.
func (r *run) finish(ctx context.Context, atBest catalog.BatchStatus) error {
	results := r.results()
	record := r.record
	record.Status = atBest
	for _, a := range results {
		switch a.Status {
		case api.ResultFetched:
			record.Fetched++
		case api.ResultFailed:
			if record.Failures++; record.Failures == 1 {
				record.Status, record.Cause = catalog.Failed, a.Name+": "+a.Error.Message
			}
		}
	}
	var err error
	if record.Report, err = json.Marshal(results); err != nil {
		return err
	}
	if record, err = r.catalog.Finish(ctx, r.lease, record, r.entries(results)); err != nil {
		return err
	}
	final := view(record, results)
	r.final = &final
	r.count(final, time.Since(r.began))
	return nil
}

// entries lists what the set is to hold. An artifact listed twice has one name, and counts once.
func (r *run) entries(results []api.Result) []catalog.Entry {
	entries := make([]catalog.Entry, 0, len(results))
	named := make(map[string]bool, len(results))
	for i, a := range results {
		if a.Error == nil && !named[a.Name] {
			named[a.Name] = true
			it := r.items[i]
			entries = append(entries, catalog.Entry{
				Name: a.Name, URL: it.URL().Source(), Pinned: it.Pinned() && !it.floating, Digest: a.SHA256, Size: a.Size, Filename: a.Filename,
				Repo: it.ref.URL, Chart: it.ref.Chart, Version: it.version, Inputs: it.inputs,
			})
		}
	}
	return entries
}
