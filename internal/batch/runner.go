// Package batch takes many artifacts to one result and one set revision. It owns the checking of a request,
// the names within it, and a batch's life from acceptance to its end. How one artifact becomes a blob is the
// cache's business, and how a batch travels is the server's.
package batch

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
	"github.com/larder-cache/larder/internal/helm"
	"github.com/larder-cache/larder/internal/metrics"
)

// Runner runs batches, and answers for those of every process on its catalog.
type Runner struct {
	catalog *catalog.Catalog
	cache   *cache.Cache
	mirror  *helm.Mirror
	metrics *metrics.Metrics
	log     *slog.Logger

	// Batches run on the runner's own context: once accepted, one no longer depends on its caller.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	mu      sync.Mutex
	runs    map[string]*run
}

// NewRunner returns a runner, which must be closed before the mirror, the cache and the catalog.
func NewRunner(cat *catalog.Catalog, c *cache.Cache, mirror *helm.Mirror, m *metrics.Metrics, log *slog.Logger) *Runner {
	r := &Runner{catalog: cat, cache: c, mirror: mirror, metrics: m, log: log, runs: map[string]*run{}}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	return r
}

// Caller is on whose behalf a batch runs.
type Caller struct {
	// Name is that of the caller's token, if it has one.
	Name    string
	Spender fetch.Spender
	// Attended says that the batch is to end with its process, as that of an interrupted command should.
	Attended bool
}

// Submit accepts a batch and starts it. After an error nothing has started.
func (r *Runner) Submit(ctx context.Context, req Request, by Caller) (*Ticket, error) {
	if err := errors.Join(r.catalog.Ping(ctx), r.cache.PingStore(ctx)); err != nil {
		return nil, err
	}
	for i := range req.items {
		req.items[i].Spender = by.Spender
	}
	run := newRun(r, req.items)
	run.attended = by.Attended
	// Looking for hits only holds blobs, so it need not wait until the batch is on record.
	if !r.spawn(func() { run.hits() }) {
		return nil, errors.New("the service is shutting down")
	}
	request, err := store(req, by)
	if err != nil {
		return nil, err
	}
	run.record, run.lease, err = r.catalog.Accept(ctx, catalog.Batch{
		Set: req.Set, DryRun: req.DryRun, CreatedBy: by.Name, Artifacts: len(req.items), Request: request,
	})
	if err != nil {
		return nil, err
	}
	r.log.InfoContext(ctx, "batch accepted", "batch", run.record.ID, "by", by.Name)
	r.start(run)
	return &Ticket{ID: run.record.ID, runner: r, run: run}, nil
}

// spawn runs f in the background, unless the runner is closing.
func (r *Runner) spawn(f func()) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return false
	}
	r.running.Go(f)
	return true
}

// start runs a batch whose lease the caller has claimed.
func (r *Runner) start(run *run) {
	record := run.record
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		close(run.ended) // The lease runs out, and another process takes the batch.
		return
	}
	r.runs[record.ID] = run
	r.running.Go(func() {
		run.execute(r.ctx)
		r.mu.Lock()
		if r.runs[record.ID] == run && !run.unrecorded {
			delete(r.runs, record.ID)
		}
		r.mu.Unlock()
		close(run.ended)
	})
}

// Close stops the batches under way, and gives up their leases so that another process can finish them.
func (r *Runner) Close() {
	r.mu.Lock()
	r.cancel()
	r.mu.Unlock()
	r.running.Wait()
}
