package cache

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/store"
)

// checkUnknown counts the objects that have no row or, if asked to, takes them in.
func (c *Cache) checkUnknown(ctx context.Context, adopt bool, report *api.CheckReport) error {
	keys := make([]string, 0, stride)
	flush := func() error {
		unknown, err := c.catalog.Unknown(ctx, keys)
		keys = keys[:0]
		for _, key := range unknown {
			if err == nil {
				err = c.seeToUnknown(ctx, store.Key(key), adopt, report)
			}
		}
		return err
	}
	for object, err := range c.store.List(ctx) {
		if _, ours := object.Key.Digest(); ours {
			keys = append(keys, string(object.Key))
		}
		if err == nil && len(keys) == stride {
			err = flush()
		}
		if err != nil {
			return err
		}
	}
	return flush()
}

func (c *Cache) seeToUnknown(ctx context.Context, key store.Key, adopt bool, report *api.CheckReport) error {
	var err error
	if adopt {
		if err = c.adopt(ctx, key); err == nil {
			report.Adopted++
		}
	} else if _, err = c.store.Stat(ctx, key); err == nil {
		report.Unknown++
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil // It was collected, row and all, after it was listed.
	case errors.Is(err, errNotItsHash):
		report.Unknown++
		if d, _ := key.Digest(); len(report.Findings) < listed {
			report.Findings = append(report.Findings, api.Finding{SHA256: d, Key: string(key), Fault: api.FaultDamaged, Detail: err.Error()})
		}
		return nil
	}
	return err
}

var errNotItsHash = errors.New("the object has no row and does not hash to its name, so it was left where it is")

// adopt makes an object the uploaded blob that its key names, where it lies, if its bytes agree.
// A second copy of a sound blob is deleted.
func (c *Cache) adopt(ctx context.Context, key store.Key) error {
	r, err := c.store.Open(ctx, key, 0)
	if err != nil {
		return err
	}
	defer r.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, r)
	if err != nil {
		return err
	}
	d, _ := key.Digest()
	if digest.Digest(hash.Sum(nil)) != d {
		return errNotItsHash
	}
	// The commit keeps a standing object unless it has a fault, so any fault must be known first.
	standing, err := c.catalog.Blob(ctx, d)
	if err == nil {
		_, err = c.recheck(ctx, standing)
	}
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return err
	}
	return c.leased(ctx, func(ctx context.Context, lease catalog.Lease) error {
		done, err := c.catalog.Commit(ctx, lease, catalog.Blob{Digest: d, Key: string(key), Size: size, Uploaded: true}, catalog.Source{})
		if err == nil && done.Loose != "" {
			c.discard(ctx, store.Key(done.Loose))
		}
		return err
	})
}
