package cache

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/store"
)

// pair gives a new catalog and a new store one id, and refuses a catalog and a store whose ids differ, unless told to adopt.
// With the wrong store every blob would look lost; with the wrong catalog, every object would look like garbage.
func (c *Cache) pair(ctx context.Context, adopt bool) error {
	id, err := c.catalog.Settle(ctx, catalog.SettingID, rand.Text())
	if err != nil {
		return err
	}
	// Read in the reverse of the order of writing, so that a replica pairing at this moment is not taken for a fault.
	_, err = c.catalog.Setting(ctx, catalog.SettingPaired)
	paired := err == nil
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return err
	}
	storeID, err := c.readID(ctx)
	if err != nil {
		return fmt.Errorf("read the storage's id: %w", err)
	}

	const advice = "check --database and --storage; if they are right, pair them with: larder check --adopt"
	switch {
	case storeID == id:
	case storeID != "" && !adopt:
		return fmt.Errorf("the storage belongs to another catalog (its id is %q, this catalog's is %q): %s", storeID, id, advice)
	case paired && !adopt:
		return fmt.Errorf("the storage is not this catalog's (it has no %s object): %s", store.IDKey, advice)
	default:
		if err := c.writeID(ctx, id); err != nil {
			return fmt.Errorf("write the storage's id: %w", err)
		}
	}
	_, err = c.catalog.Settle(ctx, catalog.SettingPaired, "true")
	return err
}

// readID returns the store's id, or "" if it has none.
func (c *Cache) readID(ctx context.Context) (string, error) {
	r, err := c.store.Open(ctx, store.IDKey, 0)
	if errors.Is(err, store.ErrNotFound) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer r.Close()
	id, err := io.ReadAll(io.LimitReader(r, 100))
	return strings.TrimSpace(string(id)), err
}

func (c *Cache) writeID(ctx context.Context, id string) error {
	f, err := c.spool.Write(strings.NewReader(id+"\n"), -1)
	if err != nil {
		return err
	}
	defer f.Close()
	return c.store.Put(ctx, store.IDKey, f.File, f.Size)
}
