package cache

import (
	"context"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"os"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/filestamp"
	"github.com/larder-cache/larder/internal/store"
)

// reader reads a blob's object. A pass that begins at the start is hashed, and its last Read
// gives an error in place of its bytes unless the hash agrees.
type reader struct {
	ctx   context.Context
	cache *Cache
	blob  catalog.Blob

	body   io.ReadCloser   // nil until the first Read after a move
	at     int64           // where body stands
	offset int64           // where the next Read begins
	hash   hash.Hash       // nil unless body began at the start
	stamp  filestamp.Stamp // of a local file, when body was opened
}

// newReader opens b's object at once, so that its absence is known before any byte is promised.
func (c *Cache) newReader(ctx context.Context, b catalog.Blob) (*reader, error) {
	r := &reader{ctx: ctx, cache: c, blob: b}
	if err := r.reopen(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *reader) reopen() error {
	if err := r.Close(); err != nil {
		return err
	}
	body, err := r.cache.store.Open(r.ctx, store.Key(r.blob.Key), r.offset)
	if errors.Is(err, store.ErrNotFound) {
		return r.cache.fault(r.ctx, r.blob, catalog.Lost)
	}
	if err != nil {
		return err
	}
	r.body, r.at, r.hash = body, r.offset, nil
	if r.offset == 0 {
		r.hash = sha256.New()
	}
	if f, ok := body.(*os.File); ok {
		if r.stamp, err = filestamp.Of(f); err != nil {
			return err
		}
		if r.stamp.Size != r.blob.Size {
			return r.cache.fault(r.ctx, r.blob, catalog.Damaged)
		}
	}
	return nil
}

func (r *reader) Read(p []byte) (int, error) {
	left := r.blob.Size - r.offset
	if left <= 0 {
		return 0, io.EOF
	}
	if r.body == nil || r.at != r.offset {
		if err := r.reopen(); err != nil {
			return 0, err
		}
	}
	n, err := r.body.Read(p[:min(int64(len(p)), left)])
	r.at += int64(n)
	if r.hash != nil {
		r.hash.Write(p[:n])
	}
	switch {
	case r.at == r.blob.Size:
		if err := r.conclude(); err != nil {
			return 0, err
		}
		err = nil
	case err == io.EOF:
		return 0, r.cache.fault(r.ctx, r.blob, catalog.Damaged)
	}
	r.offset = r.at
	return n, err
}

// conclude judges a pass that has reached the end.
func (r *reader) conclude() error {
	if r.hash == nil {
		return nil
	}
	if digest.Digest(r.hash.Sum(nil)) != r.blob.Digest {
		return r.cache.fault(r.ctx, r.blob, catalog.Damaged)
	}
	if key := store.Key(r.blob.Key); !store.IsLocal(r.cache.store) {
		r.cache.sound.Set(key, struct{}{})
	} else if r.stamp.Settled {
		r.cache.stamps.Set(key, r.stamp)
	}
	return nil
}

// drain reads to the end for the sake of the verdict, and moves back to the start.
func (r *reader) drain() error {
	buffer := make([]byte, min(r.blob.Size, 256<<10))
	for r.offset < r.blob.Size {
		if err := r.ctx.Err(); err != nil {
			return err
		}
		if _, err := r.Read(buffer); err != nil {
			return err
		}
	}
	r.offset = 0
	return nil
}

// Seek costs nothing until the next Read.
func (r *reader) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += r.offset
	case io.SeekEnd:
		offset += r.blob.Size
	}
	if offset < 0 {
		return r.offset, errors.New("seek before the start of a blob")
	}
	r.offset = offset
	return offset, nil
}

func (r *reader) Close() error {
	if r.body == nil {
		return nil
	}
	body := r.body
	r.body = nil
	return body.Close()
}
