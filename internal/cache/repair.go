package cache

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
)

// Heal starts to bring back a blob that is lost or damaged. It returns nil if the blob is neither,
// or if a repair has just failed: every download of the blob would otherwise be one from its origin.
func (c *Cache) Heal(ctx context.Context, d digest.Digest) *Download {
	if _, failedLately := c.beyondRepair.GetIfPresent(d); failedLately {
		return nil
	}
	if b, err := c.catalog.Blob(ctx, d); err != nil || b.Fault == catalog.Sound {
		return nil
	}
	return c.Fetch(Artifact{Digest: d})
}

// repair follows the failure f of a pinned artifact. If its blob was held once and has a fault,
// it tries the other URLs known for it. It returns f if there is nothing to repair.
func (c *Cache) repair(ctx context.Context, d *Download, f *api.Failure) (Outcome, error) {
	a := d.artifact
	b, err := c.catalog.Blob(ctx, a.Digest)
	if err == nil && b.Fault != catalog.Sound {
		b.Fault, err = c.recheck(ctx, b)
	} else if errors.Is(err, catalog.ErrNotFound) || err == nil && len(a.URLs) > 0 {
		return Outcome{}, f
	}
	if err != nil {
		return Outcome{}, err
	}

	status := api.ResultHit
	if b.Fault != catalog.Sound {
		status = api.ResultFetched
		if err := c.refetch(ctx, d, b); err != nil {
			c.beyondRepair.Set(a.Digest, struct{}{})
			if len(a.URLs) > 0 {
				return Outcome{}, f // The caller's own URL is the one that it can mend.
			}
			return Outcome{}, err
		}
	}
	outcome := c.Hits(ctx, []Artifact{a})[0]
	if outcome.Status != api.ResultHit {
		return Outcome{}, f
	}
	outcome.Status = status
	return outcome, nil
}

// refetch downloads b from the URLs known for it, other than those that d has tried.
func (c *Cache) refetch(ctx context.Context, d *Download, b catalog.Blob) error {
	const most = 10
	seen, named, err := c.catalog.KnownURLs(ctx, b.Digest, most)
	if err != nil {
		return err
	}
	var failures []*api.Failure
	for i, text := range slices.Concat(seen, named) {
		u, err := fetch.ParseURL(text)
		if err != nil || slices.ContainsFunc(d.artifact.URLs, func(own fetch.URL) bool { return own.Source() == text }) {
			continue
		}
		// A URL that really served the blob may have any credential: the bytes were here for anyone to read.
		policy := Policy{Spender: fetch.Spender{Any: i < len(seen)}}
		outcome, err := c.miss(ctx, &Download{artifact: Artifact{URLs: []fetch.URL{u}, Digest: b.Digest, Policy: policy}})
		if err != nil {
			outcome.Failure = AsFailure(err)
		}
		if outcome.Failure == nil {
			c.log.InfoContext(ctx, "blob is repaired", "sha256", b.Digest)
			return nil
		}
		failures = append(failures, outcome.Failure)
	}

	f := &api.Failure{Code: api.CodeNotCached, Expected: b.Digest, Message: fmt.Sprintf("%s is %s in storage, and ", b.Digest, b.Fault)}
	if len(failures) == 0 {
		f.Message += "no URL is known for it: upload it with: larder put FILE"
		return f
	}
	why := joinFailures(failures)
	f.Message += "no known URL gave it back (a password in a URL is never stored, so a repair needs it in --origins): " + why.Message
	f.Retryable = why.Retryable
	return f
}
