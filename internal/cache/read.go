package cache

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/diskcache"
	"github.com/larder-cache/larder/internal/store"
)

// Open holds a blob and returns its bytes, or ErrNotHeld.
//
// Reading from start to end never delivers the last byte of a damaged blob. The reader is an [*os.File], fit for
// sendfile, when that file has been hashed and has not changed since. To read only a part, use OpenVerified.
func (c *Cache) Open(ctx context.Context, d digest.Digest) (io.ReadSeekCloser, error) {
	return c.openHeld(ctx, d, func(ctx context.Context, b catalog.Blob) (io.ReadSeekCloser, error) {
		if c.copies != nil {
			if content, err := c.copies.Stream(ctx, c.toCopy(b)); !errors.Is(err, diskcache.ErrNoCopy) {
				return content, err
			}
		}
		return c.open(ctx, b)
	})
}

// OpenVerified is Open for a caller who may not read to the end: the blob is hashed first, unless it lately was.
func (c *Cache) OpenVerified(ctx context.Context, d digest.Digest) (io.ReadSeekCloser, error) {
	return c.openHeld(ctx, d, func(ctx context.Context, b catalog.Blob) (io.ReadSeekCloser, error) {
		if c.copies != nil {
			f, err := c.copies.File(ctx, c.toCopy(b))
			if err == nil {
				return f, nil
			}
			if !errors.Is(err, diskcache.ErrNoCopy) {
				return nil, err
			}
		}
		if _, ok := c.sound.GetIfPresent(store.Key(b.Key)); ok {
			return &reader{ctx: ctx, cache: c, blob: b}, nil
		}
		content, err := c.open(ctx, b)
		if r, ok := content.(*reader); ok {
			if err = r.drain(); err != nil {
				return nil, errors.Join(err, r.Close())
			}
		}
		return content, err
	})
}

// An opener gives the bytes of a blob that is held.
type opener func(context.Context, catalog.Blob) (io.ReadSeekCloser, error)

func (c *Cache) openHeld(ctx context.Context, d digest.Digest, open opener) (io.ReadSeekCloser, error) {
	// A fault may be that of an object which the blob has just exchanged for a new one, so look twice.
	for range 2 {
		h, err := c.holdLately(ctx, d)
		if err != nil {
			return nil, err
		}
		if content, err := c.openHot(ctx, h, open); !errors.Is(err, ErrNotHeld) {
			return content, err
		}
	}
	return nil, ErrNotHeld
}

// toCopy describes b to the disk cache, which reads it as any caller would: a fault is recorded, and ends the copy.
func (c *Cache) toCopy(b catalog.Blob) diskcache.Blob {
	return diskcache.Blob{
		Key: b.Key, Digest: b.Digest, Size: b.Size,
		Source: func(ctx context.Context) (io.ReadSeekCloser, error) { return c.open(ctx, b) },
		Warn:   func(err error) { c.log.Warn("disk cache gave up a copy", "sha256", b.Digest, "error", err) },
	}
}

// open returns b's own file if that is known to be sound, and otherwise a reader that checks it.
func (c *Cache) open(ctx context.Context, b catalog.Blob) (io.ReadSeekCloser, error) {
	r, err := c.newReader(ctx, b)
	if err != nil {
		return nil, err
	}
	if known, ok := c.stamps.GetIfPresent(store.Key(b.Key)); ok && known == r.stamp {
		if f, ok := r.body.(*os.File); ok {
			return f, nil
		}
	}
	return r, nil
}

// verify hashes b's object, whatever is remembered or copied of it. A fault is recorded, and is an ErrNotHeld.
func (c *Cache) verify(ctx context.Context, b catalog.Blob) error {
	r, err := c.newReader(ctx, b)
	if err != nil {
		return err
	}
	defer r.Close()
	return r.drain()
}
