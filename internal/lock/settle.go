package lock

import (
	"cmp"
	"context"
	"fmt"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/chartindex"
)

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
		if now.SHA256.IsZero() && !chartindex.IsOCI(now.URL) {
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
