package cache

import (
	"context"
	"errors"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
)

// errTaken says that another owner has the lease.
var errTaken = errors.New("the lease is taken")

// miss sees to an artifact that was no hit: by a download of its own, or by waiting for another owner's.
func (c *Cache) miss(ctx context.Context, d *Download) (Outcome, error) {
	a := d.artifact
	if len(a.URLs) == 0 {
		return Outcome{}, notCached(a.Digest)
	}
	before, err := c.sourcesOf(ctx, a)
	if err != nil {
		return Outcome{}, err
	}
	for {
		outcome, err := c.attempt(ctx, d, before)
		if !errors.Is(err, errTaken) && !errors.Is(err, catalog.ErrLeaseLost) {
			return outcome, err
		}
		if err := c.await(ctx, a); err != nil {
			return Outcome{}, err
		}
		if outcome, err := c.arrived(ctx, a, before); outcome.Decided() || err != nil {
			return outcome, err
		}
	}
}

// attempt takes a slot and the lease, and downloads unless the last owner has just done so.
func (c *Cache) attempt(ctx context.Context, d *Download, before sources) (Outcome, error) {
	a := d.artifact
	slot, err := c.slots.take(ctx, a.URL().Host())
	if err != nil {
		return Outcome{}, err
	}
	defer slot.release()

	lease, claimed, err := c.catalog.Claim(ctx, leaseName(a))
	if err != nil {
		return Outcome{}, err
	}
	if !claimed {
		return Outcome{}, errTaken
	}
	ctx, stop := c.catalog.Keep(ctx, lease)
	defer stop()
	c.step(ctx, "claimed", lease)

	outcome, err := c.arrived(ctx, a, before)
	if !outcome.Decided() && err == nil {
		if outcome, err = c.download(ctx, lease, slot, d); err == nil {
			return outcome, nil // The commit has ended the lease.
		}
	}
	if cause := context.Cause(ctx); errors.Is(cause, catalog.ErrLeaseLost) {
		return Outcome{}, cause
	}
	c.catalog.Release(ctx, lease, noteFor(lease, a, err))
	return outcome, err
}

// arrived answers a from what other owners have done since before was read. If that is nothing, the outcome is undecided.
func (c *Cache) arrived(ctx context.Context, a Artifact, before sources) (Outcome, error) {
	if a.Pinned() {
		return c.Hits(ctx, []Artifact{a})[0], nil
	}
	if a.Accept != "" {
		return Outcome{}, nil // A page's links start from where its redirects led, which only asking shows.
	}
	now, err := c.sourcesOf(ctx, a)
	if err != nil {
		return Outcome{}, err
	}
	// What someone else has had from a mirror says nothing of whether the URL itself works.
	return c.firstHeld(ctx, a, now, func(s catalog.Source) bool { return s.URL == a.URL().Source() && s.Checks > before[s.URL].Checks })
}

// download tries the artifact's URL and then its mirrors. If it succeeds, the lease has ended.
func (c *Cache) download(ctx context.Context, lease catalog.Lease, slot slot, d *Download) (Outcome, error) {
	defer c.track(d)()

	a := d.artifact
	urls := a.URLs
	if a.VerifyURL && a.Pinned() {
		if _, err := c.Stat(ctx, a.Digest); err == nil {
			urls = urls[:1] // The bytes are here, and no mirror can vouch for the URL.
		}
	}
	var failures []*api.Failure
	for i, u := range urls {
		outcome, err := c.downloadFrom(ctx, lease, slot, d, u)
		if err == nil && i > 0 {
			outcome.Warnings = []api.Warning{{Code: api.CodeURLUnverified, Message: "a mirror served this, since the URL failed: " + failures[0].Message}}
		}
		e, ok := errors.AsType[*fetch.Error](err)
		if !ok {
			return outcome, err
		}
		failure := c.explain(ctx, u, a.Digest, e)
		c.log.WarnContext(ctx, "download failed", "code", failure.Code, "error", failure.Message)
		if e.Kind == fetch.Storage || e.Kind == fetch.Mismatch && i == 0 && a.VerifyURL {
			return Outcome{}, failure
		}
		failures = append(failures, failure)
	}
	return Outcome{}, joinFailures(failures)
}

// downloadFrom asks one URL: conditionally, if the artifact is unpinned and what the URL last served is held.
func (c *Cache) downloadFrom(ctx context.Context, lease catalog.Lease, slot slot, d *Download, u fetch.URL) (Outcome, error) {
	a := d.artifact
	req := fetch.Request{URL: u, Digest: a.Digest, Spender: a.Spender, WeakValidators: a.WeakValidators, Accept: a.Accept, Progress: d.setProgress}
	var last catalog.Blob
	if !a.Pinned() {
		var err error
		if last, req.Validators, err = c.lastServed(ctx, u); err != nil {
			return Outcome{}, err
		}
	}
	result, err := c.ask(ctx, d, req)
	if err == nil && result.File == nil {
		last.Key = ""
		done, commitErr := c.catalog.Commit(ctx, lease, last, sourceOf(u, result))
		if !errors.Is(commitErr, catalog.ErrNotFound) {
			return Outcome{Status: api.ResultRevalidated, Blob: last, Filename: done.Filename, Location: result.Location}, commitErr
		}
		// The blob went while the origin was answering.
		req.Validators = fetch.Validators{}
		result, err = c.ask(ctx, d, req)
	}
	if err != nil {
		return Outcome{}, err
	}
	defer result.File.Close()
	if result.File.Size <= smallFile {
		slot.leaveHost()
	}
	c.step(ctx, "downloaded", lease)

	b := catalog.Blob{Digest: result.File.Digest, Size: result.File.Size, Filename: result.Filename}
	ingest := c.ingest
	if a.Pinned() && !a.VerifyURL {
		ingest = c.ingestNew // It was a miss under this very lease.
	}
	filename, err := ingest(ctx, lease, result.File, b, sourceOf(u, result))
	if err != nil {
		return Outcome{}, err
	}
	c.log.InfoContext(ctx, "fetched", "url", u.String(), "sha256", b.Digest, "size", b.Size)
	return Outcome{Status: api.ResultFetched, Blob: b, Filename: filename, Location: result.Location}, nil
}

func (c *Cache) ask(ctx context.Context, d *Download, req fetch.Request) (fetch.Result, error) {
	if d.artifact.Open != nil {
		return c.counted(c.receiveStream(ctx, d))
	}
	return c.counted(c.fetcher.Fetch(ctx, req))
}

// counted passes an origin's answer on, and counts the bytes of a whole file even if it is the wrong one.
func (c *Cache) counted(result fetch.Result, err error) (fetch.Result, error) {
	if e, ok := errors.AsType[*fetch.Error](err); ok && e.Kind == fetch.Mismatch {
		c.metrics.FetchedBytes.Add(e.Size)
	} else if result.File != nil {
		c.metrics.FetchedBytes.Add(result.File.Size)
	}
	return result, err
}

// step logs how far the owner of a lease has come.
func (c *Cache) step(ctx context.Context, step string, lease catalog.Lease) {
	c.log.DebugContext(ctx, "miss", "step", step, "lease", lease.Name)
}
