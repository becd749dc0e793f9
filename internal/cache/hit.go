package cache

import (
	"context"
	"slices"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
)

// Hits decides every artifact that needs no origin, in a fixed number of round trips to the catalog.
// The outcomes of the rest stay undecided, and are for Fetch.
func (c *Cache) Hits(ctx context.Context, artifacts []Artifact) []Outcome {
	var digests []digest.Digest
	var pairs []catalog.Pair
	for _, a := range artifacts {
		if a.Pinned() {
			digests = append(digests, a.Digest)
			for _, u := range a.URLs {
				pairs = append(pairs, catalog.Pair{URL: u.Source(), Digest: a.Digest})
			}
		}
	}
	held, err := c.present(ctx, digests...)
	pairs = slices.DeleteFunc(pairs, func(p catalog.Pair) bool { return held[p.Digest].Key == "" })
	seen, sightErr := c.sighted(ctx, pairs)
	if sightErr != nil {
		held, err = nil, sightErr
	}

	outcomes := make([]Outcome, len(artifacts))
	for i, a := range artifacts {
		if b, ok := held[a.Digest]; ok {
			outcomes[i] = hit(a, b, seen)
		} else if err != nil && a.Pinned() {
			outcomes[i] = failed(storageFailure(err))
		}
	}
	return outcomes
}

// sighted returns the file name of each pair that has been seen.
func (c *Cache) sighted(ctx context.Context, pairs []catalog.Pair) (map[catalog.Pair]string, error) {
	seen := make(map[catalog.Pair]string, len(pairs))
	var unknown []catalog.Pair
	for _, p := range pairs {
		if filename, ok := c.filenames.GetIfPresent(p); ok {
			seen[p] = filename
		} else {
			unknown = append(unknown, p)
		}
	}
	sightings, err := c.catalog.Sightings(ctx, unknown)
	for p, s := range sightings {
		seen[p] = s.Filename
		c.filenames.Set(p, s.Filename)
	}
	return seen, err
}

// hit answers a pinned artifact whose blob is held, unless its URL must first be verified.
func hit(a Artifact, b catalog.Blob, seen map[catalog.Pair]string) Outcome {
	outcome := Outcome{Status: api.ResultHit, Blob: b}
	for i, u := range a.URLs {
		if filename, ok := seen[catalog.Pair{URL: u.Source(), Digest: a.Digest}]; ok {
			outcome.Filename = filename
			break
		}
		if a.VerifyURL {
			return Outcome{}
		}
		if i == 0 {
			outcome.Warnings = unverified("if the URL has changed, so perhaps should the hash: check with --verify-urls")
		}
	}
	return outcome
}
