package batch

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/catalog"
)

// A Ticket follows one batch, in whichever process it runs.
type Ticket struct {
	ID     string
	runner *Runner
	run    *run // nil unless this process had the batch when the ticket was made
}

// Ticket returns a ticket for the batch with an id, which need not exist.
func (r *Runner) Ticket(id string) *Ticket {
	r.mu.Lock()
	defer r.mu.Unlock()
	return &Ticket{ID: id, runner: r, run: r.runs[id]}
}

// Wait returns the batch once it has ended, or as it stands when giveUp is closed.
// The error is [catalog.ErrNotFound] if there is no such batch.
func (t *Ticket) Wait(ctx context.Context, giveUp <-chan struct{}) (api.Batch, error) {
	if run := t.run; run != nil {
		select {
		case <-run.ended:
		case <-giveUp:
			return view(run.record, run.results()), nil
		}
		if run.final != nil {
			final := *run.final
			final.Artifacts = slices.Clone(final.Artifacts)
			return final, nil
		}
	}
	for waiting := true; waiting; {
		status, err := t.runner.catalog.BatchStatus(ctx, t.ID)
		if err != nil {
			return api.Batch{}, err
		}
		if status != catalog.Running {
			break
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-giveUp:
			waiting = false
		}
	}
	return t.read(ctx)
}

// read returns the batch as the catalog has it.
func (t *Ticket) read(ctx context.Context) (api.Batch, error) {
	record, err := t.runner.catalog.Batch(ctx, t.ID)
	if err != nil {
		return api.Batch{}, err
	}
	results := []api.Result{}
	if len(record.Report) == 0 { // Its owner has yet to write one.
		items, _, err := restore(record)
		for _, it := range items {
			results = append(results, it.result(cache.Outcome{}, nil))
		}
		return view(record, results), err
	}
	if err := json.Unmarshal(record.Report, &results); err != nil {
		return api.Batch{}, fmt.Errorf("read the report of batch %s: %w", t.ID, err)
	}
	return view(record, results), nil
}
