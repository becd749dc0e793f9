// Package cache turns artifacts into blobs, and blobs back into bytes. It owns the order in which the catalog,
// the store and the origins are touched, and so the invariants of docs/design.md.
// It knows nothing of batches, sets or HTTP routes.
package cache

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/diskcache"
	"github.com/larder-cache/larder/internal/fetch"
	"github.com/larder-cache/larder/internal/filestamp"
	"github.com/larder-cache/larder/internal/metrics"
	"github.com/larder-cache/larder/internal/store"
)

// Config holds the parts of a cache. They stay the caller's to close, after the cache.
type Config struct {
	Catalog *catalog.Catalog
	Store   store.Store
	Spool   *fetch.Spool
	Fetcher *fetch.Fetcher
	Metrics *metrics.Metrics
	Log     *slog.Logger

	// HostDownloads bounds the downloads from one origin host.
	HostDownloads int
	// Copies, if not nil, keeps local copies of what is read from a remote store.
	Copies *diskcache.Cache
	// Adopt pairs the catalog with the store even if either belongs to another.
	Adopt bool
}

// Cache is safe for concurrent use, and any number of them may share a catalog and a store.
type Cache struct {
	catalog *catalog.Catalog
	store   store.Store
	spool   *fetch.Spool
	fetcher *fetch.Fetcher
	metrics *metrics.Metrics
	log     *slog.Logger

	copies    *diskcache.Cache // nil if there is no disk cache
	slots     *slots
	confirmed *otter.Cache[store.Key, struct{}]        // remote objects lately seen at the right size
	sound     *otter.Cache[store.Key, struct{}]        // remote objects lately hashed
	stamps    *otter.Cache[store.Key, filestamp.Stamp] // local files as they stood when hashed

	holds        *otter.Cache[digest.Digest, *hold]
	filenames    *otter.Cache[catalog.Pair, string]    // of sightings, which never change
	beyondRepair *otter.Cache[digest.Digest, struct{}] // blobs whose repair has just failed

	// Downloads run on the cache's own context, so that one caller leaving does not stop the others'.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	mu      sync.Mutex
	flights map[Identity]*Download
	active  map[*Download]time.Time // those that have their lease, and since when
	process string                  // names this cache's row of progress
}

const (
	// trustRemote is how long what was learned of a remote object is taken to hold.
	trustRemote = 5 * time.Minute
	// remembered bounds each of the memories of objects.
	remembered = 100_000
)

// memory returns a bounded set that forgets each key after a while.
func memory[Key comparable](lasts time.Duration) *otter.Cache[Key, struct{}] {
	return otter.Must(&otter.Options[Key, struct{}]{MaximumSize: remembered, ExpiryCalculator: otter.ExpiryWriting[Key, struct{}](lasts)})
}

// Open returns a cache, after checking that the catalog and the store belong together.
func Open(ctx context.Context, config Config) (*Cache, error) {
	c := &Cache{
		catalog:      config.Catalog,
		store:        config.Store,
		spool:        config.Spool,
		fetcher:      config.Fetcher,
		metrics:      config.Metrics,
		log:          config.Log,
		slots:        newSlots(config.HostDownloads),
		confirmed:    memory[store.Key](trustRemote),
		sound:        memory[store.Key](trustRemote),
		beyondRepair: memory[digest.Digest](time.Minute),
		copies:       config.Copies,
		stamps:       otter.Must(&otter.Options[store.Key, filestamp.Stamp]{MaximumSize: remembered}),
		holds:        otter.Must(&otter.Options[digest.Digest, *hold]{MaximumSize: maxHolds}),
		filenames: otter.Must(&otter.Options[catalog.Pair, string]{
			MaximumWeight: 32 << 20, Weigher: func(p catalog.Pair, name string) uint32 { return uint32(len(p.URL) + len(name) + 200) },
		}),
		flights: map[Identity]*Download{},
		active:  map[*Download]time.Time{},
		process: rand.Text(),
	}
	if err := c.pair(ctx, config.Adopt); err != nil {
		return nil, err
	}
	c.ctx, c.cancel = context.WithCancel(context.WithoutCancel(ctx))
	c.running.Go(c.reportProgress)
	return c, nil
}

// PingStore reports whether the store answers, and is still the one that was paired.
func (c *Cache) PingStore(ctx context.Context) error {
	_, err := c.store.Stat(ctx, store.IDKey)
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("storage: its %s object is gone: has it been emptied or unmounted?", store.IDKey)
	}
	if err != nil {
		return fmt.Errorf("storage: %w", err)
	}
	return nil
}

// Close stops the downloads under way and gives up their leases.
func (c *Cache) Close() {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.running.Wait()
	c.confirmed.StopAllGoroutines()
	c.beyondRepair.StopAllGoroutines()
	c.sound.StopAllGoroutines()
}
