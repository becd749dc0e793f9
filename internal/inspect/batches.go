package inspect

import (
	"cmp"
	"context"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/paging"
)

// Batches lists batches, the latest first.
func (in *Inspector) Batches(ctx context.Context, onlyFailed bool, p paging.Page) (page api.BatchPage, err error) {
	after, err := markOf(p)
	if err != nil {
		return page, err
	}
	rows, err := in.Catalog.Batches(ctx, onlyFailed, after, p.Ask())
	page.Batches, page.Next = paging.Fill(p, rows, showBatch, func(b catalog.BatchSummary) string { return cursorAt(catalog.Mark{Number: b.Seq}) })
	return page, err
}

func showBatch(b catalog.BatchSummary) api.BatchSummary {
	if b.Superseded {
		b.Cause = cmp.Or(b.Cause, "something accepted later had already moved the set")
	}
	return api.BatchSummary{
		ID: b.ID, Status: api.BatchStatus(b.Status), Set: b.Set, DryRun: b.DryRun, Revision: b.Revision, Moved: b.Changed,
		ArtifactCount: b.Artifacts, FetchedCount: b.Fetched, FailedCount: b.Failures, Cause: b.Cause,
		CreatedBy: b.CreatedBy, CreatedAt: b.CreatedAt, FinishedAt: b.FinishedAt,
	}
}

// ErrNoBatch says that no batch has an id.
var ErrNoBatch = &api.Failure{Code: api.CodeNotFound, Message: "there is no such batch; batches are forgotten after a week"}

// Batch returns a batch as it stands.
func (in *Inspector) Batch(ctx context.Context, id string) (api.BatchSummary, []api.Result, error) {
	if !paging.Storable(id) {
		return api.BatchSummary{}, nil, ErrNoBatch
	}
	summary, err := in.Catalog.BatchSummary(ctx, id)
	if err != nil {
		return api.BatchSummary{}, nil, explain(err, "%v", ErrNoBatch)
	}
	now := make(chan struct{})
	close(now)
	b, err := in.Runner.Ticket(id).Wait(ctx, now)
	return showBatch(summary), b.Artifacts, explain(err, "%v", ErrNoBatch)
}
