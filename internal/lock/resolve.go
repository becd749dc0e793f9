package lock

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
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

// entryOf returns the entry for a version of a want: the locked one if that is its version, else as it is listed.
func (r *resolution) entryOf(ctx context.Context, i int, version string) (e Entry, locked bool, err error) {
	if e, ok := r.old[r.wants[i].identity]; ok && e.Version == version {
		return e, true, nil
	}
	e, _, err = r.catalogs[i].entry(ctx, version)
	return e, false, err
}

// settle returns the entry for the version chosen. A locked version must still have its bytes, upgrade or no upgrade,
// unless the manifest itself names others.
func (r *resolution) settle(ctx context.Context, i int, version string) (Entry, error) {
	w := r.wants[i]
	e, locked, err := r.entryOf(ctx, i, version)
	if yanked, ok := r.catalogs[i].(*project); ok {
		r.warnings = append(r.warnings, yanked.warnings(version)...)
	}
	if err != nil || !locked || !w.SHA256.IsZero() {
		return e, err
	}
	now, listed, err := r.catalogs[i].entry(ctx, version)
	switch {
	case err != nil:
		return e, err
	case !listed:
		r.warnings = append(r.warnings, fmt.Sprintf("%s %s is locked, but is no longer listed", w.name(), version))
	case now.URL != e.URL && w.Package != "" && baseOf(now.URL) != baseOf(e.URL):
		// A wheel has joined the source archive that was locked, which says nothing of that archive.
	default:
		if now.SHA256.IsZero() && !isOCI(now.URL) {
			if now.SHA256, err = r.hashOf(ctx, w, withUserOf(cmp.Or(w.Index, w.Repo), now.URL)); err != nil {
				return e, err
			}
		}
		if !now.SHA256.IsZero() && now.SHA256 != e.SHA256 {
			return e, changed(w, e, now.SHA256)
		}
		if _, stays := r.stays(w); !stays {
			e.URL = now.URL // The same bytes may have moved.
		}
	}
	return e, nil
}

func changed(w want, e Entry, now digest.Digest) *Failed {
	return &Failed{Artifacts: []int{w.index}, Results: []api.Result{{
		Name: w.name(), Status: api.ResultFailed,
		Error: &api.Failure{Code: api.CodeHashMismatch, Expected: e.SHA256, Actual: now, Message: fmt.Sprintf(
			"hash mismatch: version %s is locked as %s, and its origin now has %s. To keep the locked bytes, or to take the new ones, give that sha256 in the manifest",
			e.Version, e.SHA256, now)},
	}}}
}

// fetch has every entry held and verified, and fills in the hashes that were not known.
func (r *resolution) fetch(ctx context.Context, entries []Entry) ([]Entry, error) {
	req := api.EnsureRequest{VerifyURLs: true, Artifacts: make([]api.Artifact, len(entries))}
	for i, e := range entries {
		req.Artifacts[i] = r.wants[i].as(e)
	}
	results, err := r.ensure(ctx, req, r.wants)
	if err != nil {
		return nil, err
	}
	locked, seen := []Entry{}, map[Entry]bool{}
	for i, e := range entries {
		if results[i].Status != api.ResultSkipped {
			e.SHA256 = results[i].SHA256
		} else if e.SHA256.IsZero() {
			r.skip(r.wants[i])
		}
		if !e.SHA256.IsZero() && !seen[e.identity()] {
			locked, seen[e.identity()] = append(locked, e), true
		}
	}
	return locked, nil
}
