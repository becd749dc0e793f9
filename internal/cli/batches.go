package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/gitops"
)

// runBatches returns the outcome of each batch. No set moves unless every artifact of every batch has succeeded.
// Beside an error it returns the batches that did move their sets.
func (a *app) runBatches(ctx context.Context, c *api.Client, asked []gitops.Batch) ([]*api.Batch, error) {
	if len(asked) == 1 {
		batch, err := a.runBatch(ctx, c, asked[0].Request)
		if err != nil {
			return nil, locate(err, asked[0])
		}
		return []*api.Batch{batch}, nil
	}
	batches, err := a.fetchAll(ctx, c, asked)
	if err != nil || slices.ContainsFunc(batches, func(b *api.Batch) bool { return b.DryRun || b.Status != api.BatchCompleted }) {
		return batches, err
	}
	for i, fetched := range batches {
		if batches[i], err = a.move(ctx, c, asked[i].Request, fetched); err != nil {
			return batches[:i], locate(err, asked[i])
		}
	}
	return batches, nil
}

// fetchAll ensures the artifacts of all batches as one, which names no set, and gives each batch its share of the results.
func (a *app) fetchAll(ctx context.Context, c *api.Client, asked []gitops.Batch) ([]*api.Batch, error) {
	batches := make([]*api.Batch, len(asked))
	for i, b := range asked {
		// An empty dry run has the set's name checked before any set moves, and tells its revision.
		var err error
		if batches[i], err = c.Ensure(ctx, api.EnsureRequest{Set: b.Request.Set, DryRun: true}, nil); err != nil {
			return nil, locate(err, b)
		}
	}
	whole := gitops.Join(asked)
	all, err := a.runBatch(ctx, c, whole.Request)
	if err != nil {
		return nil, locate(err, whole)
	}
	results := all.Artifacts
	for i, b := range batches {
		n := len(asked[i].Request.Artifacts)
		b.ID, b.Status, b.Error, b.DryRun = all.ID, all.Status, all.Error, asked[i].Request.DryRun
		b.Artifacts, results = results[:n:n], results[n:]
	}
	return batches, nil
}

// move makes a set what has just been fetched for it. Every artifact goes by its hash, so no origin is asked again.
func (a *app) move(ctx context.Context, c *api.Client, req api.EnsureRequest, fetched *api.Batch) (*api.Batch, error) {
	req.VerifyURLs, req.Artifacts = false, slices.Clone(req.Artifacts)
	for i, r := range fetched.Artifacts {
		if artifact := &req.Artifacts[i]; artifact.URL != "" && artifact.SHA256.IsZero() && !r.SHA256.IsZero() {
			artifact.SHA256, artifact.Floating = r.SHA256, true
		}
	}
	moved, err := a.runBatch(ctx, c, req)
	if err != nil {
		return nil, err
	}
	for i, r := range fetched.Artifacts {
		if result := &moved.Artifacts[i]; result.Status == api.ResultHit && r.Error == nil {
			result.Status, result.Warnings = r.Status, r.Warnings
		}
	}
	return moved, nil
}

// runBatch waits for a batch, showing its progress. The batch has one result for each artifact asked for.
func (a *app) runBatch(ctx context.Context, c *api.Client, req api.EnsureRequest) (*api.Batch, error) {
	meter := a.newMeter(len(req.Artifacts))
	defer meter.close()
	batch, err := c.Ensure(ctx, req, func(b *api.Batch) {
		for i, r := range b.Artifacts {
			if r.Status == api.ResultPending {
				meter.advance(i, r.Name, r.BytesDone, r.Size)
			} else {
				meter.finish(i)
			}
		}
	})
	if err == nil && len(batch.Artifacts) != len(req.Artifacts) {
		return nil, fmt.Errorf("the server answered with %d results for %d artifacts; is it a Larder?", len(batch.Artifacts), len(req.Artifacts))
	}
	return batch, err
}
