package diskcache

import (
	"container/list"
	"context"
	"sync"

	"github.com/larder-cache/larder/internal/filestamp"
)

// An entry is one copy, whole or in the making.
type entry struct {
	blob Blob
	name string

	// These two are guarded by the cache's lock.
	place   *list.Element // nil once forgotten
	filling bool

	mu       sync.Mutex
	progress progress
	moved    chan struct{} // closed and replaced whenever progress changes
}

// progress is how far a fill has come. One that has ended with neither err nor whole was given up
// for a local reason, and its readers turn to the source.
type progress struct {
	opened  bool  // the remote object exists
	written int64 // bytes that may be read from the file
	ended   bool

	err   error           // the source's
	whole bool            // the file was read back, and its hash agreed
	stamp filestamp.Stamp // of the file before it was read back
}

func (p progress) hasEnded() bool { return p.ended }

func (e *entry) advance(change func(*progress)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change(&e.progress)
	close(e.moved)
	e.moved = make(chan struct{})
}

func (e *entry) current() (progress, <-chan struct{}) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.progress, e.moved
}

// await waits until the fill has come far enough, or has ended.
func (e *entry) await(ctx context.Context, enough func(progress) bool) (progress, error) {
	for {
		p, moved := e.current()
		if p.ended || enough(p) {
			return p, nil
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return p, ctx.Err()
		}
	}
}
