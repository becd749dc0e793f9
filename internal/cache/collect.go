package cache

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/store"
)

// Retention says which of the blobs that nothing keeps are to go.
type Retention struct {
	Unused  time.Duration // those unused for this long
	MaxSize int64         // and, if not 0, the least recently used until all blobs fit in this
}

const (
	// stride is how many rows upkeep takes in one statement, so that it holds no lock for long.
	stride = 500
	// listed bounds the blobs or findings that a report names one by one.
	listed = 1000
)

// Collect takes the blobs that r lets go, and clears away whatever dead processes left.
// It is safe at any time, beside any other work and any other collector.
func (c *Cache) Collect(ctx context.Context, r Retention, dryRun bool) (api.Collection, error) {
	report := api.Collection{DryRun: dryRun, Collected: []api.Blob{}}
	note := func(d digest.Digest, size int64) {
		report.Blobs, report.Size = report.Blobs+1, report.Size+size
		if len(report.Collected) < listed {
			report.Collected = append(report.Collected, api.Blob{SHA256: d, Size: size})
		}
	}
	candidates, err := c.candidates(ctx, r)
	if err != nil || dryRun {
		for _, b := range candidates {
			note(b.Digest, b.Size)
		}
		return report, err
	}

	// An object that cannot be deleted keeps its row for next time, and holds nothing else up.
	var stuck error
	report.Leftovers, stuck = c.clearLeftovers(ctx)
	for some := range slices.Chunk(candidates, stride) {
		digests := make([]digest.Digest, len(some))
		for i, b := range some {
			digests[i] = b.Digest
		}
		if err := c.PingStore(ctx); err != nil {
			return report, err
		}
		taken, err := c.catalog.Condemn(ctx, digests)
		if err != nil {
			return report, err
		}
		keys := make([]string, len(taken))
		for i, b := range taken {
			note(b.Digest, b.Size)
			keys[i] = b.Key
			c.metrics.CollectedBlobs.Inc()
			c.metrics.CollectedBytes.Add(float64(b.Size))
		}
		stuck = cmp.Or(stuck, c.removeAll(ctx, keys))
	}
	if report.Blobs+report.Leftovers > 0 {
		c.log.InfoContext(ctx, "collected", "blobs", report.Blobs, "size", report.Size, "leftovers", report.Leftovers)
	}
	return report, stuck
}

func (c *Cache) candidates(ctx context.Context, r Retention) ([]catalog.Candidate, error) {
	var excess int64
	if r.MaxSize > 0 {
		totals, err := c.catalog.Totals(ctx)
		if err != nil {
			return nil, err
		}
		excess = totals.Size - r.MaxSize
	}
	if excess <= 0 {
		return c.catalog.Candidates(ctx, r.Unused)
	}
	candidates, err := c.catalog.Candidates(ctx, 0)
	for i, b := range candidates {
		if excess <= 0 && b.Unused < r.Unused {
			return candidates[:i], nil
		}
		excess -= b.Size
	}
	return candidates, err
}

// clearLeftovers removes the temporary files, pending objects and unfinished uploads of dead processes,
// and the objects that an earlier collection condemned but did not get to delete.
func (c *Cache) clearLeftovers(ctx context.Context) (int64, error) {
	cleared := int64(c.Sweep())
	if err := c.catalog.ClearLeases(ctx); err != nil {
		return cleared, err
	}
	var stuck error
	for after := ""; ; {
		keys, err := c.catalog.Condemned(ctx, after, stride)
		if err != nil || len(keys) == 0 {
			return cleared, cmp.Or(err, stuck)
		}
		stuck = cmp.Or(stuck, c.removeAll(ctx, keys))
		cleared, after = cleared+int64(len(keys)), keys[len(keys)-1]
	}
}

// Sweep removes the temporary folders of dead processes from this replica's own disk, and counts them.
func (c *Cache) Sweep() int {
	swept, err := c.spool.Sweep()
	if err != nil {
		c.log.Warn("temporary files are left", "error", err)
	}
	return swept
}

func (c *Cache) removeAll(ctx context.Context, keys []string) error {
	if len(keys) == 0 {
		return nil
	}
	// Deleting from an unmounted disk would seem to succeed, and its objects would lose their rows.
	if err := c.PingStore(ctx); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(8)
	for _, key := range keys {
		group.Go(func() error { return c.remove(ctx, store.Key(key)) })
	}
	return group.Wait()
}
