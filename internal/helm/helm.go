// Package helm turns chart repositories and their versions into artifacts for the cache, and blobs back into
// repositories for helm. It owns which index is current and which bytes a version stands for. The format of an index
// is chartindex's business, registries are oci's, and routes are the server's.
package helm

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/singleflight"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/chartindex"
	"github.com/larder-cache/larder/internal/oci"
)

// Config holds the parts of a mirror. They stay the caller's to close, after the mirror.
type Config struct {
	Catalog  *catalog.Catalog
	Cache    *cache.Cache
	Registry *oci.Client
	Log      *slog.Logger
	// IndexTTL is how long helm is served an index without its origin being asked.
	IndexTTL time.Duration
}

// Mirror is safe for concurrent use.
type Mirror struct {
	Config

	indexes   *otter.Cache[digest.Digest, parsed]
	documents *otter.Cache[digest.Digest, *Document] // by a hash of what they are made from
	entries   *otter.Cache[digest.Digest, chartindex.Version]
	parsing   sync.Mutex // One index at a time bounds the memory that reading them takes.

	// A refresh runs on the mirror's own context, so that it is recorded even if nobody waits for it.
	ctx       context.Context
	cancel    context.CancelFunc
	refreshes singleflight.Group
}

// memoryBudget bounds, in bytes, each of the indexes kept parsed and the documents kept ready.
const memoryBudget = 256 << 20

// New returns a mirror, which must be closed.
func New(config Config) *Mirror {
	// The cap lets one index that is over the budget be kept all the same, rather than read for every request.
	weight := func(size int) uint32 { return uint32(min(size+1024, memoryBudget/2)) }
	m := &Mirror{
		Config: config,
		indexes: otter.Must(&otter.Options[digest.Digest, parsed]{
			MaximumWeight: memoryBudget,
			Weigher:       func(_ digest.Digest, p parsed) uint32 { return weight(p.size()) },
		}),
		documents: otter.Must(&otter.Options[digest.Digest, *Document]{
			MaximumWeight: memoryBudget,
			Weigher:       func(_ digest.Digest, d *Document) uint32 { return weight(len(d.JSON)) },
		}),
		entries: otter.Must(&otter.Options[digest.Digest, chartindex.Version]{MaximumSize: 10_000}),
	}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	return m
}

// Close stops the refreshes under way.
func (m *Mirror) Close() { m.cancel() }

// get has the cache see to one artifact. Its failure is the error. watch, if not nil, is shown the download.
func (m *Mirror) get(ctx context.Context, a cache.Artifact, watch func(*cache.Download)) (cache.Outcome, error) {
	outcome := m.Cache.Hits(ctx, []cache.Artifact{a})[0]
	if !outcome.Decided() {
		download := m.Cache.Fetch(a)
		if watch != nil {
			watch(download)
		}
		var err error
		if outcome, err = download.Wait(ctx); err != nil {
			return outcome, err
		}
	}
	if outcome.Failure != nil {
		return outcome, outcome.Failure
	}
	return outcome, nil
}

func notFound(message string) *api.Failure {
	return &api.Failure{Code: api.CodeNotFound, Message: message}
}
