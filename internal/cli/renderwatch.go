package cli

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/gitops"
	"github.com/larder-cache/larder/internal/kube"
	"github.com/larder-cache/larder/internal/lock"
	"github.com/larder-cache/larder/internal/render"
	"github.com/larder-cache/larder/internal/yamlfile"
)

const (
	// Files are polled: notifications miss the exchange of symbolic links by which git-sync and the kubelet update them.
	// A change counts once two polls agree, so a file is not rendered while an editor has it half written.
	filePoll = 200 * time.Millisecond
	// retryAfter is how long a step that failed for no reason in its inputs waits to be tried again.
	retryAfter = 5 * time.Second
)

// A watcher is a renderer that goes on. Nothing that fails ends it: the last good output stays.
type watcher struct {
	*renderer

	manifest    string
	follower    *kube.Follower // nil until a source is a ConfigMap
	clusterErr  string         // as last reported
	declaration digest.Digest  // of the manifest and its lock, as last prepared
	prepareAt   time.Time
	tried       map[string][]api.Input // by name: the inputs last rendered, well or not
	undelivered map[string]*rendering
	deliverAt   time.Time
	due         bool // something awaits delivery, if only that a chart has gone
}

// follow renders until ctx ends.
func (r *renderer) follow(ctx context.Context, tree *gitops.Tree) error {
	w := &watcher{renderer: r, manifest: tree.Manifest, tried: map[string][]api.Input{}, undelivered: map[string]*rendering{}}
	poll := time.NewTicker(filePoll)
	defer poll.Stop()
	for files, settled := w.files(), true; ctx.Err() == nil; {
		if settled {
			w.pass(ctx)
		}
		var changed <-chan struct{}
		if w.follower != nil {
			changed = w.follower.Changed()
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-poll.C:
			now := w.files()
			files, settled = now, now == files
		}
	}
	return nil
}

// files returns a hash of the manifest, its lock and the files of values.
func (w *watcher) files() digest.Digest {
	if w.inputFiles == nil { // No manifest has been prepared yet.
		return hashFiles(w.manifest, lock.Path(w.manifest))
	}
	return hashFiles(w.inputFiles...)
}

func hashFiles(paths ...string) digest.Digest {
	var hashes []byte
	for _, path := range paths {
		var d digest.Digest
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= render.MaxValuesSize {
			data, _ := os.ReadFile(path) // Whoever reads it in earnest reports why it cannot be.
			d = digest.Of(data)
		}
		hashes = append(hashes, d[:]...)
	}
	return digest.Of(hashes)
}

func (w *watcher) pass(ctx context.Context) {
	if now := hashFiles(w.manifest, lock.Path(w.manifest)); now != w.declaration || time.Now().After(w.prepareAt) {
		w.declaration = now
		w.reload(ctx)
	}
	for _, job := range w.jobs {
		w.update(ctx, job)
	}
	w.reportCluster()
	if !w.due || time.Now().Before(w.deliverAt) {
		return
	}
	changed := slices.SortedFunc(maps.Values(w.undelivered), func(a, b *rendering) int { return w.indexOf(a.Name) - w.indexOf(b.Name) })
	if err := w.deliver(ctx, changed); err != nil {
		w.report(ctx, err)
		w.deliverAt = time.Now().Add(retryAfter)
		return
	}
	clear(w.undelivered)
	w.due = false
}

// reload reads the manifest again, and looks up what it leaves open.
func (w *watcher) reload(ctx context.Context) {
	tree, err := w.readManifest()
	if err == nil {
		err = w.prepare(ctx, tree)
	}
	if w.prepareAt = time.Now().Add(w.interval); err != nil {
		w.report(ctx, err)
		w.prepareAt = time.Now().Add(min(w.interval, retryAfter))
		return
	}
	for name := range w.tried {
		if !w.hasJob(name) {
			delete(w.tried, name)
			delete(w.made, name)
			delete(w.undelivered, name)
			w.due = true
		}
	}
	if w.follower != nil {
		w.follower.Forget(func(namespace, name string) bool {
			return slices.ContainsFunc(w.jobs, func(job *render.Job) bool {
				return slices.ContainsFunc(job.Sources, func(s gitops.ValuesSource) bool { return s.Namespace == namespace && s.ConfigMap == name })
			})
		})
	}
}

// update renders a chart again if its inputs have changed.
func (w *watcher) update(ctx context.Context, job *render.Job) {
	inputs, err := job.Gather(ctx, func() (render.ConfigMaps, error) { return w.followConfigMaps(ctx) })
	if err != nil {
		w.report(ctx, err)
		w.tried[job.Name] = nil
		return
	}
	if slices.Equal(inputs.Hashes, w.tried[job.Name]) {
		return
	}
	w.tried[job.Name] = inputs.Hashes
	clear(w.said) // What was wrong before is news again, should it come back.
	last := w.made[job.Name]
	if last != nil && slices.Equal(inputs.Hashes, last.Inputs) {
		return // A source has been mended to what it was.
	}
	made, err := w.render(job, inputs)
	if err == nil && w.publish && !w.withSecrets && len(made.secrets) > 0 {
		err = errors.New(job.Name + ": it has a Secret, which is not published without --publish-secrets")
	}
	if err != nil {
		w.report(ctx, yamlfile.Faults{{Position: job.At, Cause: err.Error()}})
		return
	}
	w.made[job.Name], w.due, w.deliverAt = made, true, time.Time{}
	if last == nil || last.SHA256 != made.SHA256 {
		w.undelivered[job.Name] = made
	}
}

func (w *watcher) followConfigMaps(ctx context.Context) (render.ConfigMaps, error) {
	if w.follower == nil {
		cluster, err := w.connect()
		if err != nil {
			return nil, err
		}
		w.follower = cluster.Follow(ctx)
	}
	return w.follower, nil
}

func (w *watcher) reportCluster() {
	now := ""
	if w.follower != nil {
		if err := w.follower.Err(); err != nil {
			now = err.Error()
		}
	}
	switch {
	case now != "" && w.clusterErr == "":
		w.stderr.linef("The last good output stays, and the watch is being tried again: %s", now)
	case now == "" && w.clusterErr != "":
		w.stderr.linef("The watch works again.")
	}
	w.clusterErr = now
}

// report says what failed, once.
func (w *watcher) report(ctx context.Context, err error) {
	faults, ok := errors.AsType[yamlfile.Faults](err)
	switch {
	case ctx.Err() != nil || errors.Is(err, errFailed):
	case ok:
		w.complainOf(faults)
	default:
		w.complainOf(yamlfile.Faults{{Cause: err.Error()}})
	}
}

func (r *renderer) indexOf(name string) int {
	return slices.IndexFunc(r.jobs, func(job *render.Job) bool { return job.Name == name })
}

func (r *renderer) hasJob(name string) bool { return r.indexOf(name) >= 0 }
