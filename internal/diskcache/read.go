package diskcache

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/larder-cache/larder/internal/filestamp"
)

// ErrNoCopy says that the cache cannot help with a blob now, and the caller should read the source itself.
var ErrNoCopy = errors.New("there is no local copy")

// readBackPatience is how long a new reader waits for a copy that is being read back, before hashing it for itself.
const readBackPatience = time.Second

// Stream returns b's bytes as soon as its source has opened. Any error but ErrNoCopy is the source's or the context's.
//
// Reading from start to end never delivers the last byte unless the hash agrees.
// The reader is an [*os.File] of its own if the copy is whole and has not changed.
func (c *Cache) Stream(ctx context.Context, b Blob) (io.ReadSeekCloser, error) {
	e, f, p, err := c.open(b, func(e *entry) (progress, error) {
		if p, _ := e.current(); p.written == b.Size && !p.ended {
			brief, cancel := context.WithTimeout(ctx, readBackPatience)
			defer cancel()
			p, _ = e.await(brief, progress.hasEnded)
			return p, ctx.Err()
		}
		return e.await(ctx, func(p progress) bool { return p.opened })
	})
	if err != nil {
		return nil, err
	}
	if p.whole && p.stamp.Settled {
		return f, nil
	}
	return &follower{ctx: ctx, cache: c, entry: e, file: f, hash: sha256.New()}, nil
}

// File is Stream for a caller who may not read to the end: it waits until the copy is whole and hashed.
func (c *Cache) File(ctx context.Context, b Blob) (*os.File, error) {
	_, f, p, err := c.open(b, func(e *entry) (progress, error) { return e.await(ctx, progress.hasEnded) })
	if err == nil && !p.stamp.Settled {
		f.Close()
		return nil, ErrNoCopy // Nothing would show that the copy has changed.
	}
	return f, err
}

// open waits on b's entry and opens its file. A copy that proves changed or gone is filled again, once.
func (c *Cache) open(b Blob, wait func(*entry) (progress, error)) (*entry, *os.File, progress, error) {
	for range 2 {
		e := c.claim(b)
		if e == nil {
			break
		}
		p, err := wait(e)
		if err == nil {
			err = p.err
		}
		if err != nil {
			return nil, nil, p, err
		}
		if p.ended && !p.whole {
			continue
		}
		f, err := c.openUnchanged(e, p)
		if err == nil {
			return e, f, p, nil
		}
		if !errors.Is(err, errChanged) && !errors.Is(err, fs.ErrNotExist) {
			b.Warn(err) // Running out of descriptors, say, is nothing against the copy.
			break
		}
		c.drop(e, err)
	}
	return nil, nil, progress{}, ErrNoCopy
}

func (c *Cache) openUnchanged(e *entry, p progress) (*os.File, error) {
	f, err := c.openFile(e)
	if err != nil || !p.whole {
		return f, err
	}
	stamp, err := filestamp.Of(f)
	if err == nil && (stamp.Size != e.blob.Size || p.stamp.Settled && stamp != p.stamp) {
		err = errChanged
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}
