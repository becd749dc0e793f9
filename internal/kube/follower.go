package kube

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Follower keeps the ConfigMaps it has been asked for up to date in memory. It is safe for concurrent use.
type Follower struct {
	cluster *Cluster
	ctx     context.Context // bounds every watch
	changed chan struct{}

	mu       sync.Mutex
	followed map[configMapID]*followed
}

// followed is what is known of one ConfigMap.
type followed struct {
	stop     context.CancelFunc
	stopped  <-chan struct{}
	answered chan struct{} // closed at the first answer or error
	view     view          // guarded by Follower.mu
}

// view is what a watch has learned. The zero value means nothing yet.
type view struct {
	known   bool              // whether content can be trusted
	content map[string][]byte // nil for a ConfigMap that does not exist
	err     error             // why the watch is broken
}

// Follow returns a Follower that follows nothing yet, and stops when ctx ends.
func (c *Cluster) Follow(ctx context.Context) *Follower {
	return &Follower{cluster: c, ctx: ctx, changed: make(chan struct{}, 1), followed: map[configMapID]*followed{}}
}

// ConfigMap is like [Cluster.ConfigMap], but only the first call for a name waits: it starts a watch, and later calls
// answer from memory. While the API server is away it gives the last known content; before any is known, or once
// access is refused, it gives the error.
func (f *Follower) ConfigMap(ctx context.Context, namespace, name string) (map[string][]byte, error) {
	id := configMapID{namespace, name}
	if err := id.check(); err != nil {
		return nil, err
	}
	entry := f.follow(id)
	select {
	case <-entry.answered:
	case <-entry.stopped:
	case <-ctx.Done():
	}
	f.mu.Lock()
	v := entry.view
	f.mu.Unlock()
	switch {
	case v.known && v.content == nil:
		return nil, id.wrap(ErrNotFound)
	case v.known:
		content := make(map[string][]byte, len(v.content))
		for key, value := range v.content {
			content[key] = bytes.Clone(value)
		}
		return content, nil
	case v.err != nil:
		return nil, v.err
	case ctx.Err() != nil:
		return nil, id.wrap(ctx.Err())
	}
	return nil, id.wrap(context.Canceled)
}

// Changed is signalled when a followed ConfigMap is created or deleted or its content changes, and when Err changes.
// Signals that are not taken merge into one.
func (f *Follower) Changed() <-chan struct{} { return f.changed }

// Err says why some watch is broken, or is nil. It stays the same for as long as the same kind of fault lasts.
func (f *Follower) Err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.firstErr()
}

// Forget stops following the ConfigMaps for which keep, which must not call the Follower, returns false.
func (f *Follower) Forget(keep func(namespace, name string) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	before := f.firstErr()
	for id, entry := range f.followed {
		if !keep(id.namespace, id.name) {
			entry.stop()
			delete(f.followed, id)
		}
	}
	if !errors.Is(f.firstErr(), before) {
		f.signal()
	}
}

func (f *Follower) follow(id configMapID) *followed {
	f.mu.Lock()
	defer f.mu.Unlock()
	if entry, ok := f.followed[id]; ok {
		return entry
	}
	ctx, stop := context.WithCancel(f.ctx)
	entry := &followed{stop: stop, stopped: ctx.Done(), answered: make(chan struct{})}
	f.followed[id] = entry
	go f.cluster.watch(ctx, id, func(next view) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if ctx.Err() == nil {
			f.record(entry, next)
		}
	})
	return entry
}

// record takes in the news of a watch. The caller holds f.mu.
func (f *Follower) record(entry *followed, news view) {
	old, errBefore := entry.view, f.firstErr()
	entry.view = old.after(news)
	first := !old.known && old.err == nil
	if first {
		close(entry.answered)
	}
	// The first content is no change: whoever asked is waiting for it.
	if (!first && !old.sameContent(entry.view)) || !errors.Is(f.firstErr(), errBefore) {
		f.signal()
	}
}

// firstErr chooses among broken watches in an order that does not vary. The caller holds f.mu.
func (f *Follower) firstErr() error {
	var errs []error
	for _, entry := range f.followed {
		if entry.view.err != nil {
			errs = append(errs, entry.view.err)
		}
	}
	if len(errs) == 0 {
		return nil
	}
	return slices.MinFunc(errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
}

func (f *Follower) signal() {
	select {
	case f.changed <- struct{}{}:
	default:
	}
}

// after returns what is known once news has come.
func (v view) after(news view) view {
	switch {
	case apierrors.IsForbidden(news.err), apierrors.IsUnauthorized(news.err):
		news.known, news.content = false, nil
	case !news.known:
		news.known, news.content = v.known, v.content
	}
	// The wording of a network error varies between attempts, which is no news.
	if v.err != nil && news.err != nil && apierrors.ReasonForError(v.err) == apierrors.ReasonForError(news.err) {
		news.err = v.err
	}
	return news
}

func (v view) sameContent(w view) bool {
	return v.known == w.known && (v.content == nil) == (w.content == nil) && maps.EqualFunc(v.content, w.content, bytes.Equal)
}
