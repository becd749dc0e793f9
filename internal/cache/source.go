package cache

import (
	"context"
	"errors"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
)

// sources holds the known sources of an artifact, by stored URL.
type sources map[string]catalog.Source

// sourcesOf reads the sources of an unpinned artifact. A pinned one does not depend on them.
func (c *Cache) sourcesOf(ctx context.Context, a Artifact) (sources, error) {
	known := sources{}
	if a.Pinned() {
		return known, nil
	}
	for _, u := range a.URLs {
		switch s, err := c.catalog.Source(ctx, u.Source()); {
		case err == nil:
			known[s.URL] = s
		case !errors.Is(err, catalog.ErrNotFound):
			return nil, err
		}
	}
	return known, nil
}

// firstHeld answers a from the first of its sources that will do and whose blob is held.
// If there is none, the outcome is undecided.
func (c *Cache) firstHeld(ctx context.Context, a Artifact, known sources, willDo func(catalog.Source) bool) (Outcome, error) {
	for _, u := range a.URLs {
		s, ok := known[u.Source()]
		if !ok || !willDo(s) {
			continue
		}
		switch b, err := c.Stat(ctx, s.Digest); {
		case err == nil:
			return Outcome{Status: api.ResultHit, Blob: b, Filename: s.Filename}, nil
		case !errors.Is(err, ErrNotHeld):
			return Outcome{}, err
		}
	}
	return Outcome{}, nil
}

// lastServed holds the blob that u last served, and returns it with the validators that came with it.
// Both are zero if there is no such blob, since a 304 would then be of no use.
func (c *Cache) lastServed(ctx context.Context, u fetch.URL) (catalog.Blob, fetch.Validators, error) {
	s, err := c.catalog.Source(ctx, u.Source())
	var b catalog.Blob
	if err == nil {
		b, err = c.Stat(ctx, s.Digest)
	}
	if errors.Is(err, catalog.ErrNotFound) || errors.Is(err, ErrNotHeld) {
		return catalog.Blob{}, fetch.Validators{}, nil
	}
	return b, fetch.Validators{ETag: s.ETag, LastModified: s.LastModified}, err
}

func sourceOf(u fetch.URL, r fetch.Result) catalog.Source {
	return catalog.Source{URL: u.Source(), ETag: r.Validators.ETag, LastModified: r.Validators.LastModified, HadUserInfo: u.HasUserInfo()}
}
