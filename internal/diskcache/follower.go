package diskcache

import (
	"context"
	"errors"
	"hash"
	"io"
	"os"

	"github.com/larder-cache/larder/api/digest"
)

// A follower reads a copy that no stamp vouches for yet, keeping behind its fill, and turns to the source if the
// copy fails. It hashes what it delivers, since neither the file nor a source opened part-way is checked otherwise.
type follower struct {
	ctx   context.Context
	cache *Cache
	entry *entry

	file   *os.File
	source io.ReadSeekCloser // nil until the copy fails
	offset int64
	hash   hash.Hash
	hashed int64 // how many bytes from the start are in hash
}

func (r *follower) Read(p []byte) (int, error) {
	b := r.entry.blob
	if r.offset >= b.Size {
		return 0, io.EOF
	}
	n, err := r.read(p[:min(int64(len(p)), b.Size-r.offset)])
	if n == 0 {
		return 0, err
	}
	if r.offset == 0 {
		r.hash.Reset()
		r.hashed = 0
	}
	if r.hashed == r.offset {
		r.hash.Write(p[:n])
		r.hashed += int64(n)
	}
	if r.hashed == b.Size && digest.Digest(r.hash.Sum(nil)) != b.Digest {
		return 0, r.blame()
	}
	r.offset += int64(n)
	return n, err
}

// read gives bytes at the offset, from the copy for as long as that lasts.
func (r *follower) read(p []byte) (int, error) {
	if r.source == nil {
		fill, err := r.entry.await(r.ctx, func(fill progress) bool { return fill.written > r.offset })
		if err != nil {
			return 0, err
		}
		if fill.err != nil {
			return 0, fill.err
		}
		if fill.whole || !fill.ended {
			n, err := r.file.ReadAt(p[:min(int64(len(p)), fill.written-r.offset)], r.offset)
			if err == nil {
				return n, nil
			}
			r.cache.drop(r.entry, err)
		}
		source, err := r.entry.blob.Source(r.ctx)
		if err != nil {
			return 0, err
		}
		r.source = source
	}
	if _, err := r.source.Seek(r.offset, io.SeekStart); err != nil {
		return 0, err
	}
	return r.source.Read(p)
}

// blame explains a wrong hash. If the source had a part in it, a whole pass lets the source find its own fault.
func (r *follower) blame() error {
	if r.source != nil {
		if _, err := r.source.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, r.source); err != nil {
			return err
		}
	}
	r.cache.drop(r.entry, errChanged)
	return errChanged
}

// Seek costs nothing until the next Read.
func (r *follower) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += r.offset
	case io.SeekEnd:
		offset += r.entry.blob.Size
	}
	if offset < 0 {
		return r.offset, errors.New("seek before the start of a blob")
	}
	r.offset = offset
	return offset, nil
}

func (r *follower) Close() error {
	if r.source == nil {
		return r.file.Close()
	}
	return errors.Join(r.file.Close(), r.source.Close())
}
