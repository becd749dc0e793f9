package cache

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/store"
)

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
