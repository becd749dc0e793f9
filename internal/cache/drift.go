package cache

import (
	"context"
	"errors"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
)

// costlyDrift stretches the interval of a URL that cannot answer 304, and so has to be downloaded to be checked.
const costlyDrift = 7

// CheckDrift asks some of the URLs that sets pin, and whose turn has come, whether they still serve their hashes.
// It only takes notes: whatever a URL does, the pinned bytes stay.
func (c *Cache) CheckDrift(ctx context.Context, interval time.Duration) error {
	if err := c.catalog.ClearDrift(ctx); err != nil {
		return err
	}
	due, err := c.catalog.DriftDue(ctx, interval, stride)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(2) // Nobody waits for this, so it leaves the network to those who do.
	for _, pair := range due {
		group.Go(func() error { return c.checkPair(ctx, pair, interval) })
	}
	return group.Wait()
}

func (c *Cache) checkPair(ctx context.Context, pair catalog.Pair, interval time.Duration) error {
	drift := catalog.Drift{Pair: pair}
	cheap, err := c.reask(ctx, pair)
	if e, ok := errors.AsType[*fetch.Error](err); ok && e.Kind != fetch.Storage {
		drift.Detail = e.Error()
		switch {
		case e.Kind == fetch.Mismatch || e.Kind == fetch.TooLarge:
			drift.State, drift.Actual, cheap = catalog.Changed, e.Actual, false
		case e.Status == http.StatusNotFound || e.Status == http.StatusGone:
			drift.State, cheap = catalog.Gone, true
		default:
			drift.State, cheap = catalog.Unreachable, true
		}
		c.log.WarnContext(ctx, "a pinned URL has drifted", "url", fetch.Mask(pair.URL), "state", drift.State, "error", e)
	} else if err != nil {
		return err
	}
	if !cheap {
		interval *= costlyDrift
	}
	return c.catalog.RecordDrift(ctx, drift, interval)
}

// reask returns nil if a URL still serves its hash, and reports whether it can say so next time with a 304.
func (c *Cache) reask(ctx context.Context, pair catalog.Pair) (cheap bool, err error) {
	u, err := fetch.ParseURL(pair.URL)
	if err != nil {
		return true, &fetch.Error{Kind: fetch.Origin, Err: err}
	}
	sightings, err := c.catalog.Sightings(ctx, []catalog.Pair{pair})
	if err != nil {
		return false, err
	}
	_, seen := sightings[pair]
	source, err := c.catalog.Source(ctx, pair.URL)
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return false, err
	}
	// Whoever may move a set can name any URL in it. Only one that was really fetched gets a restricted credential.
	req := fetch.Request{URL: u, Digest: pair.Digest, Spender: fetch.Spender{Any: seen}}
	if source.Digest == pair.Digest {
		req.Validators = fetch.Validators{ETag: source.ETag, LastModified: source.LastModified}
	}
	result, err := c.counted(c.fetcher.Fetch(ctx, req))
	if e, ok := errors.AsType[*fetch.Error](err); ok {
		lacksPassword := source.HadUserInfo && (e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden)
		if lacksPassword || !seen && e.Kind == fetch.Denied {
			return false, nil // The refusal says nothing of what the URL serves.
		}
	}
	if err != nil {
		return false, err
	}
	b := catalog.Blob{Digest: pair.Digest, Filename: result.Filename}
	if result.File != nil {
		defer result.File.Close()
		b.Size = result.File.Size
	}
	if !seen {
		return false, nil // A first sighting could change the artifact's file name, and so its link, with nobody asking.
	}
	return result.Validators != fetch.Validators{}, c.catalog.RecordSource(ctx, sourceOf(u, result), b)
}
