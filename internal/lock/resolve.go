package lock

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/larder-cache/larder/internal/gitops"
	"github.com/larder-cache/larder/internal/resolve"
)

// Options say what may move.
type Options struct {
	Upgrade    []string // names
	UpgradeAll bool     // all but the core
	// VersionsOnly leaves plain artifacts out, and downloads nothing for its hash: for a resolution that is not kept.
	VersionsOnly bool
	AllowStale   bool
}

// Resolution is a new lock, and what its maker should be told.
type Resolution struct {
	File     *File
	Warnings []string
}

// A catalog is where the versions of one artifact come from.
type catalog interface {
	// versions lists those that may be chosen, newest first.
	versions() []string
	// entry describes a version as it is listed now. The hash is zero if the listing has none.
	entry(ctx context.Context, version string) (e Entry, listed bool, err error)
	// requires returns what a version asks of other artifacts, or of Kubernetes.
	requires(ctx context.Context, e Entry) ([]resolve.Requirement, error)
}

// kubernetes is the name under which charts require a version of it.
const kubernetes = "Kubernetes"

// Resolve locks a manifest, keeping what old (which may be nil) has unless opts say otherwise. Everything that it locks is
// then in the cache. When no versions fit, the error is a [*resolve.Refusal]; when bytes are wrong or missing, a [*Failed].
// Any other error means that it could not check.
func Resolve(ctx context.Context, service Service, tree *gitops.Tree, old *File, opts Options) (Resolution, error) {
	wants, err := wantsOf(tree)
	if err != nil {
		return Resolution{}, err
	}
	for _, name := range opts.Upgrade {
		if !slices.ContainsFunc(wants, func(w want) bool { return w.name() == name }) {
			return Resolution{}, fmt.Errorf("--upgrade: the manifest has no artifact named %q", name)
		}
	}
	if opts.VersionsOnly {
		wants = slices.DeleteFunc(wants, func(w want) bool { return w.allows == nil })
	}
	r := &resolution{Service: service, opts: opts, kubeVersion: tree.KubeVersion, wants: wants, old: old.byIdentity()}
	if err := r.openCatalogs(ctx); err != nil {
		return Resolution{}, err
	}
	if err := r.skipUnlisted(); err != nil {
		return Resolution{}, err
	}
	entries, err := r.choose(ctx)
	if err == nil && !opts.VersionsOnly {
		entries, err = r.fetch(ctx, entries)
	}
	return Resolution{&File{LockVersion: formatVersion, KubeVersion: tree.KubeVersion, Artifacts: entries, Skipped: r.skipped}, r.warnings}, err
}

// resolution is the state of one Resolve.
type resolution struct {
	Service

	opts        Options
	kubeVersion string
	wants       []want
	old         map[Entry]Entry
	catalogs    []catalog // of wants; nil for a plain artifact
	skipped     []Entry
	warnings    []string
}

// stays returns the old entry of w, if it is to be kept.
func (r *resolution) stays(w want) (Entry, bool) {
	e, ok := r.old[w.identity]
	upgrade := slices.Contains(r.opts.Upgrade, w.name()) || r.opts.UpgradeAll && !w.Core
	return e, ok && !upgrade && (w.allows == nil || w.allows(e.Version))
}

func (r *resolution) skip(w want) {
	r.skipped, r.warnings = append(r.skipped, w.identity), append(r.warnings, w.name()+" is optional and not to be had, so it is left out")
}

// skipUnlisted leaves out the optional artifacts that have no version to choose, and refuses any other that has none at all.
func (r *resolution) skipUnlisted() error {
	for i, w := range slices.Backward(r.wants) {
		if _, stays := r.stays(w); w.allows == nil || stays {
			continue
		}
		switch versions := r.versionsOf(i); {
		case w.Optional && !slices.ContainsFunc(versions, w.allows):
			r.skip(w)
			r.wants, r.catalogs = slices.Delete(r.wants, i, i+1), slices.Delete(r.catalogs, i, i+1)
		case len(versions) == 0 && w.Chart != "":
			return &resolve.Refusal{Artifact: w.name(), Reason: fmt.Sprintf("%s: its repo has no chart named %q", w.name(), w.Chart)}
		case len(versions) == 0:
			return &resolve.Refusal{Artifact: w.name(), Reason: w.name() + ": its index has no pure wheel or source archive of it that is not yanked"}
		}
	}
	return nil
}

// versionsOf lists a want's versions, newest first. What is locked may have been withdrawn since, and the cache still has it.
func (r *resolution) versionsOf(i int) []string {
	w, versions := r.wants[i], r.catalogs[i].versions()
	if e, locked := r.old[w.identity]; locked && !slices.Contains(versions, e.Version) {
		versions = append(slices.Clone(versions), e.Version)
		slices.SortStableFunc(versions, func(a, b string) int { return w.compare(b, a) })
	}
	return versions
}

// choose returns an entry for each want. A hash is zero where only a download can tell it.
func (r *resolution) choose(ctx context.Context) ([]Entry, error) {
	problem := resolve.Problem{Fixed: map[string]string{}}
	if r.kubeVersion != "" {
		problem.Fixed[kubernetes] = r.kubeVersion
	}
	for i, w := range r.wants {
		if w.allows != nil {
			problem.Packages = append(problem.Packages, r.packageOf(i, w))
		}
	}
	versions, err := resolve.Solve(ctx, problem)
	if err != nil {
		return nil, err
	}

	entries := make([]Entry, len(r.wants))
	for i, w := range r.wants {
		if w.allows == nil {
			entries[i] = w.identity
			if e, stays := r.stays(w); stays {
				entries[i] = e
			}
		} else if entries[i], err = r.settle(ctx, i, versions[w.name()]); err != nil {
			return nil, err
		}
		entries[i].SHA256 = cmp.Or(w.SHA256, entries[i].SHA256)
	}
	return entries, nil
}

func (r *resolution) packageOf(i int, w want) resolve.Package {
	p := resolve.Package{
		Name: w.name(), ID: w.identity.Package, Core: w.Core, Versions: r.versionsOf(i),
		Wanted: resolve.Requirement{Text: w.Version, Allows: w.allows},
		Requires: func(ctx context.Context, version string) ([]resolve.Requirement, error) {
			e, _, err := r.entryOf(ctx, i, version)
			if err != nil {
				return nil, err
			}
			return r.catalogs[i].requires(ctx, e)
		},
	}
	if e, stays := r.stays(w); stays {
		p.Locked = e.Version
	}
	return p
}
