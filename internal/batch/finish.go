package batch

import (
	"context"
	"encoding/json"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/catalog"
)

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

// count adds a batch that has ended to the metrics and the log.
func (r *Runner) count(b api.Batch, took time.Duration) {
	r.metrics.BatchDuration.Observe(took.Seconds())
	r.metrics.Batches.WithLabelValues(string(b.Status)).Inc()
	tally := map[api.ResultStatus]int{}
	var saved int64
	for _, a := range b.Artifacts {
		tally[a.Status]++
		switch a.Status {
		case api.ResultHit, api.ResultRevalidated:
			saved += a.Size
		case api.ResultFailed:
			r.metrics.Failures.WithLabelValues(string(a.Error.Code)).Inc()
		}
	}
	for status, n := range tally {
		r.metrics.Artifacts[status].Add(int64(n))
	}
	r.metrics.SavedBytes.Add(saved)
	r.log.Info("batch "+string(b.Status), "batch", b.ID, "set", b.Set, "revision", b.Revision,
		"artifacts", len(b.Artifacts), "fetched", tally[api.ResultFetched], "failed", tally[api.ResultFailed], "took", took)
}
