package cache

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/store"
)

// Remove takes one blob, even an upload. It refuses with an [*api.Failure] if there is none, or if something keeps it.
func (c *Cache) Remove(ctx context.Context, d digest.Digest) (api.Blob, error) {
	b, err := c.catalog.Remove(ctx, d)
	switch {
	case errors.Is(err, catalog.ErrNotFound):
		return api.Blob{}, &api.Failure{Code: api.CodeNotCached, Message: fmt.Sprintf("%s is not held", d)}
	case errors.Is(err, catalog.ErrKept):
		return api.Blob{}, c.whyKept(ctx, b)
	case err != nil:
		return api.Blob{}, err
	}
	c.discard(ctx, store.Key(b.Key))
	return api.Blob{SHA256: d, Size: b.Size}, nil
}

func (c *Cache) whyKept(ctx context.Context, b catalog.Blob) error {
	keepers, err := c.catalog.Keepers(ctx, b.Digest, 5)
	if err != nil {
		return err
	}
	why := fmt.Sprintf("was lately reported present, and is promised for another %s", max(b.Kept.Round(time.Second), time.Second))
	if b.Kept <= 0 {
		why = "is the last good index of a chart repository"
	}
	if len(keepers) > 0 {
		names := make([]string, len(keepers))
		for i, r := range keepers {
			names[i] = fmt.Sprintf("%s@%d", r.Set, r.Number)
		}
		why = "is in a kept revision: " + strings.Join(names, ", ")
	}
	return &api.Failure{Code: api.CodeConflict, Message: fmt.Sprintf("%s %s", b.Digest, why), Retryable: len(keepers) == 0 && b.Kept > 0}
}
