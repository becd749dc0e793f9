package cache

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/store"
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

// Stat holds a blob and confirms it in storage. If it is not there, the error is ErrNotHeld.
func (c *Cache) Stat(ctx context.Context, d digest.Digest) (catalog.Blob, error) {
	held, err := c.present(ctx, d)
	if b, ok := held[d]; ok || err != nil {
		return b, err
	}
	return catalog.Blob{}, ErrNotHeld
}

// confirmations is how many objects are looked up in the store at once.
const confirmations = 32

// present holds blobs and returns those that storage confirms. Beside an error it returns the ones
// confirmed by then; of the others nothing is known.
func (c *Cache) present(ctx context.Context, digests ...digest.Digest) (map[digest.Digest]catalog.Blob, error) {
	held, err := c.catalog.Hold(ctx, digests)
	if err != nil {
		return nil, err
	}
	var doubtful []catalog.Blob
	maps.DeleteFunc(held, func(_ digest.Digest, b catalog.Blob) bool {
		_, trusted := c.confirmed.GetIfPresent(store.Key(b.Key))
		if !trusted {
			doubtful = append(doubtful, b)
		}
		return !trusted
	})

	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for share := range slices.Chunk(doubtful, len(doubtful)/confirmations+1) {
		group.Go(func() error {
			for _, b := range share {
				switch err := c.confirm(ctx, b); {
				case err == nil:
					mu.Lock()
					held[b.Digest] = b
					mu.Unlock()
				case !errors.Is(err, ErrNotHeld):
					return err
				}
			}
			return nil
		})
	}
	return held, group.Wait()
}

// confirm looks b's object up. Only a definite absence or a wrong size is ErrNotHeld.
func (c *Cache) confirm(ctx context.Context, b catalog.Blob) error {
	object, err := c.store.Stat(ctx, store.Key(b.Key))
	switch {
	case errors.Is(err, store.ErrNotFound):
		return c.fault(ctx, b, catalog.Lost)
	case err != nil:
		return err
	case object.Size != b.Size:
		return c.fault(ctx, b, catalog.Damaged)
	}
	c.noteConfirmed(store.Key(b.Key))
	return nil
}

func (c *Cache) noteConfirmed(key store.Key) {
	if !store.IsLocal(c.store) {
		c.confirmed.Set(key, struct{}{})
	}
}
