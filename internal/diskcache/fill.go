package diskcache

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/filestamp"
)

// chunk is the most that a fill reads before it lets readers have it.
const chunk = 256 << 10

var errChanged = errors.New("the local copy has been changed")

// fill makes e's copy. A failed one leaves the cache before its readers hear of it, so none can meet it twice.
func (c *Cache) fill(e *entry, file io.WriteCloser) {
	remote, local := e.download(c.ctx, file)
	local = errors.Join(local, file.Close())
	var stamp filestamp.Stamp
	if remote == nil && local == nil {
		stamp, local = c.readBack(e)
	}
	whole := remote == nil && local == nil
	if c.ctx.Err() != nil {
		remote = nil // Closing the cache is no fault of the source.
	} else if local != nil {
		e.blob.Warn(local)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	e.filling = false
	c.filling -= e.blob.Size
	if !whole || e.place == nil {
		c.forget(e)
	}
	e.advance(func(p *progress) { p.ended, p.err, p.whole, p.stamp = true, remote, whole, stamp })
}

// download copies the source to file, and says which of the two failed.
func (e *entry) download(ctx context.Context, file io.Writer) (remote, local error) {
	source, err := e.blob.Source(ctx)
	if err != nil {
		return err, nil
	}
	defer source.Close()
	e.advance(func(p *progress) { p.opened = true })

	buffer := make([]byte, min(e.blob.Size, chunk))
	for left := e.blob.Size; left > 0; {
		n, err := source.Read(buffer[:min(left, chunk)])
		if left -= int64(n); err != nil && left > 0 {
			// Wrapped, so that no reader takes an early io.EOF for the end.
			return fmt.Errorf("copy blob: %w", err), nil
		}
		if _, err := file.Write(buffer[:n]); err != nil {
			return nil, err
		}
		e.advance(func(p *progress) { p.written += int64(n) })
	}
	return nil, nil
}

// readBack stamps e's file and then hashes it. A stamp alone would miss what another program wrote during the fill.
func (c *Cache) readBack(e *entry) (filestamp.Stamp, error) {
	f, err := c.openFile(e)
	if err != nil {
		return filestamp.Stamp{}, err
	}
	defer f.Close()
	stamp, err := filestamp.Await(c.ctx, f)
	if err != nil {
		return stamp, err
	}
	defer context.AfterFunc(c.ctx, func() { f.Close() })()
	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return stamp, err
	}
	if digest.Digest(hash.Sum(nil)) != e.blob.Digest {
		return stamp, errChanged
	}
	return stamp, nil
}
