package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/gitops"
	"github.com/larder-cache/larder/internal/lock"
	"github.com/larder-cache/larder/internal/resolve"
	"github.com/larder-cache/larder/internal/yamlfile"
)

// resolve chooses versions, and reports on them.
func (a *app) resolve(ctx context.Context, c *api.Client, tree *gitops.Tree, old *lock.File, opts lock.Options) (*lock.File, error) {
	service := lock.Service{Client: c, Run: func(ctx context.Context, req api.EnsureRequest) (*api.Batch, error) { return a.runBatch(ctx, c, req) }}
	resolution, err := lock.Resolve(ctx, service, tree, old, opts)
	for _, warning := range resolution.Warnings {
		a.complain(severityWarning, yamlfile.Position{File: tree.Manifest}, "warning: "+warning)
	}
	manifest := tree.Batches[0]
	if refusal, ok := errors.AsType[*resolve.Refusal](err); ok {
		reasons := slices.DeleteFunc([]string{refusal.Reason, refusal.Nearest}, func(s string) bool { return s == "" })
		a.complain(severityError, lock.Position(tree, refusal.Artifact), reasons...)
		return nil, refusedError(reasons)
	}
	if failed, ok := errors.AsType[*lock.Failed](err); ok {
		for i, r := range failed.Results {
			a.reportResult(subjectOf(manifest, failed.Artifacts[i]), r)
		}
		return nil, failedArtifacts(failed.Results)
	}
	return resolution.File, err
}

// misfits is [lock.Misfits], each of whose causes ends in a command, with this command's PATH added to it.
func (a *app) misfits(tree *gitops.Tree, f *lock.File) (yamlfile.Faults, error) {
	misfits, err := lock.Misfits(tree, f)
	for i := range misfits {
		misfits[i].Cause = a.onPath(misfits[i].Cause)
	}
	return misfits, err
}

// applyLock makes a manifest's batch exact by its lock, which must fit it. It reports false if the tree has no lock.
func (a *app) applyLock(tree *gitops.Tree) (bool, error) {
	if tree.Manifest == "" {
		return false, nil
	}
	f, err := lock.Read(lock.Path(tree.Manifest))
	if err != nil || f == nil {
		return false, err
	}
	misfits, err := a.misfits(tree, f)
	if err = cmp.Or(err, misfits.Err()); err != nil {
		return false, err
	}
	return true, lock.Apply(tree, f)
}

// makeExact gives each artifact of a manifest an exact version: that of its lock, or else the one that lock would choose now.
func (a *app) makeExact(ctx context.Context, c *api.Client, tree *gitops.Tree) error {
	if locked, err := a.applyLock(tree); locked || err != nil || tree.Manifest == "" || !lock.Needed(tree) {
		return err
	}
	f, err := a.resolve(ctx, c, tree, nil, lock.Options{VersionsOnly: true, AllowStale: tree.Batches[0].Request.AllowStale})
	if err != nil {
		return err
	}
	return lock.Apply(tree, f)
}
