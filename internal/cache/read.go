package cache

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/store"
)

// Open holds a blob and returns its bytes, or ErrNotHeld.
//
// Reading from start to end never delivers the last byte of a damaged blob. The reader is an [*os.File], fit for
// sendfile, when that file has been hashed and has not changed since. To read only a part, use OpenVerified.
func (c *Cache) Open(ctx context.Context, d digest.Digest) (io.ReadSeekCloser, error) {
	return c.openHeld(ctx, d, c.open)
}

// OpenVerified is Open for a caller who may not read to the end: the blob is hashed first, unless it lately was.
func (c *Cache) OpenVerified(ctx context.Context, d digest.Digest) (io.ReadSeekCloser, error) {
	return c.openHeld(ctx, d, func(ctx context.Context, b catalog.Blob) (io.ReadSeekCloser, error) {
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

func (c *Cache) openHeld(ctx context.Context, d digest.Digest, open func(context.Context, catalog.Blob) (io.ReadSeekCloser, error)) (io.ReadSeekCloser, error) {
	// A fault may be that of an object which the blob has just exchanged for a new one, so look twice.
	for range 2 {
		held, err := c.catalog.Hold(ctx, []digest.Digest{d})
		if err != nil {
			return nil, err
		}
		b, ok := held[d]
		if !ok {
			break
		}
		if content, err := open(ctx, b); !errors.Is(err, ErrNotHeld) {
			return content, err
		}
	}
	return nil, ErrNotHeld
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

// verify hashes b's object, whatever is remembered of it. A fault is recorded, and is an ErrNotHeld.
func (c *Cache) verify(ctx context.Context, b catalog.Blob) error {
	r, err := c.newReader(ctx, b)
	if err != nil {
		return err
	}
	defer r.Close()
	return r.drain()
}
