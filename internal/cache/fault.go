package cache

import (
	"context"
	"errors"
	"fmt"

	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/store"
)

// ErrNotHeld says that a blob is not to be had from the cache: unknown, lost or damaged.
var ErrNotHeld = errors.New("the blob is not held")

// fault records that b's object is lost or damaged, which makes b a miss until it is stored again.
// It returns ErrNotHeld, or whatever kept it from being sure.
func (c *Cache) fault(ctx context.Context, b catalog.Blob, fault catalog.Fault) error {
	ctx = context.WithoutCancel(ctx) // The finding matters more than the request that made it.
	key := store.Key(b.Key)
	c.confirmed.Invalidate(key)
	c.sound.Invalidate(key)
	c.stamps.Invalidate(key)
	if fault == catalog.Lost {
		// An unmounted disk has lost nothing.
		if err := c.PingStore(ctx); err != nil {
			return err
		}
	}
	recorded, err := c.catalog.RecordCheck(ctx, b, fault)
	c.holds.Invalidate(b.Digest)
	if err != nil {
		return err
	}
	if recorded && b.Fault == catalog.Sound {
		c.metrics.Faults.WithLabelValues(string(fault)).Inc()
		c.log.ErrorContext(ctx, "blob is "+string(fault), "sha256", b.Digest, "key", b.Key)
	}
	return faultError{fault}
}

// faultError is an ErrNotHeld that says why.
type faultError struct{ fault catalog.Fault }

func (e faultError) Error() string { return fmt.Sprintf("the blob is %s in storage", e.fault) }
func (e faultError) Unwrap() error { return ErrNotHeld }
