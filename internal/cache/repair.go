package cache

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/fetch"
	"github.com/larder-cache/larder/internal/catalog"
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
	known, err := c.catalog.KnownURLs(ctx, b.Digest, most)
	if err != nil {
		return err
	}
	// The bytes were here for anyone to read, so fetching them again spends no credential on the caller's behalf.
	again := &Download{artifact: Artifact{Digest: b.Digest, Policy: Policy{Spender: fetch.Spender{Any: true}}}}
	for _, text := range known {
		u, err := fetch.ParseURL(text)
		tried := slices.ContainsFunc(d.artifact.URLs, func(own fetch.URL) bool { return own.Source() == text })
		if err == nil && !tried {
			again.artifact.URLs = append(again.artifact.URLs, u)
		}
	}
	problem := fmt.Sprintf("%s is %s in storage", b.Digest, b.Fault)
	if len(again.artifact.URLs) == 0 {
		return &api.Failure{Code: api.CodeNotCached, Message: problem + ", and no URL is known for it: upload it with: larder put FILE", Expected: b.Digest}
	}
	outcome, err := c.miss(ctx, again)
	if err == nil && outcome.Failure == nil {
		c.log.InfoContext(ctx, "blob is repaired", "sha256", b.Digest)
		return nil
	}
	f := outcome.Failure
	if err != nil {
		f = asFailure(err)
	}
	return &api.Failure{
		Code: api.CodeNotCached, Expected: b.Digest, Retryable: f.Retryable,
		Message: fmt.Sprintf("%s, and no known URL gave it back (a password in a URL is never stored, so a repair needs it in --origins): %s", problem, f.Message),
	}
}
