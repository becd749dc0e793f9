// Package diskcache keeps a bounded number of bytes of local copies of remote blobs, so that many readers of
// one blob cost one remote read. It owns one folder, and knows nothing of the catalog, the store or HTTP.
package diskcache

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/larder-cache/larder/api/digest"
)

// A Blob says what to copy, and from where.
type Blob struct {
	// Key names the remote object. There is one copy for each key.
	Key    string
	Digest digest.Digest
	Size   int64
	// Source opens the remote object. A pass from its start must fail, short of the last byte, unless the hash agrees.
	Source func(context.Context) (io.ReadSeekCloser, error)
	// Warn is told why a copy was given up, since no reader is.
	Warn func(error)
}

// Cache is safe for concurrent use.
type Cache struct {
	dir    string
	limit  int64
	create func(path string) (io.WriteCloser, error)

	// Fills run on the cache's own context, so that one reader leaving does not stop the others'.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	entries map[string]*entry
	recent  list.List // of *entry, the least recently used first
	used    int64     // by every file in dir, at its full size
	filling int64     // the part of used that eviction cannot free
	serial  int       // names the files, so that no name is used twice
}

// Open returns an empty cache of at most limit bytes. It creates dir, which must not exist.
func Open(dir string, limit int64) (*Cache, error) {
	if limit <= 0 {
		return nil, fmt.Errorf("open disk cache: the size must be positive, got %d", limit)
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, fmt.Errorf("open disk cache: %w", err)
	}
	c := &Cache{dir: dir, limit: limit, create: createFile, entries: map[string]*entry{}}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c, nil
}

func createFile(path string) (io.WriteCloser, error) {
	_ = os.Mkdir(filepath.Dir(path), 0o700) // in case someone has removed it to free space
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// Close stops the fills under way and removes the folder. Open readers carry on, from their source if need be.
func (c *Cache) Close() error {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.running.Wait()
	if err := os.RemoveAll(c.dir); err != nil {
		return fmt.Errorf("close disk cache: %w", err)
	}
	return nil
}

// claim returns b's entry, starting its fill if there is none, or nil if b cannot have one now.
func (c *Cache) claim(b Blob) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return nil
	}
	if e, ok := c.entries[b.Key]; ok {
		c.recent.MoveToBack(e.place)
		return e
	}
	if b.Size == 0 || !c.makeRoom(b.Size) {
		return nil
	}
	c.serial++
	e := &entry{blob: b, name: strconv.Itoa(c.serial), filling: true, moved: make(chan struct{})}
	file, err := c.create(filepath.Join(c.dir, e.name))
	if err != nil {
		b.Warn(err)
		return nil
	}
	c.entries[b.Key], e.place = e, c.recent.PushBack(e)
	c.used += b.Size
	c.filling += b.Size
	c.running.Go(func() { c.fill(e, file) })
	return e
}

// makeRoom evicts until size more bytes fit. It evicts nothing for a blob that the fills under way leave no room for.
func (c *Cache) makeRoom(size int64) bool {
	if size > c.limit-c.filling {
		return false
	}
	for place := c.recent.Front(); place != nil && size > c.limit-c.used; {
		e := place.Value.(*entry)
		place = place.Next()
		if !e.filling {
			c.forget(e)
		}
	}
	return size <= c.limit-c.used
}

// drop gives up a copy that cannot be trusted, so that the next reader starts another.
func (c *Cache) drop(e *entry, why error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.place != nil {
		e.blob.Warn(why)
		c.forget(e)
	}
}

// forget takes e out of the cache. A file that is still being filled is left for its fill to remove.
func (c *Cache) forget(e *entry) {
	if e.place != nil {
		delete(c.entries, e.blob.Key)
		c.recent.Remove(e.place)
		e.place = nil
	}
	if e.filling {
		return
	}
	if err := os.Remove(filepath.Join(c.dir, e.name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		e.blob.Warn(err)
		return // Its bytes are still there, so they still count.
	}
	c.used -= e.blob.Size
}

// openFile opens e's copy. Unlike os.Open, it lets Windows remove the file meanwhile.
func (c *Cache) openFile(e *entry) (*os.File, error) { return os.OpenInRoot(c.dir, e.name) }
