package helm

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/chartindex"
	"github.com/larder-cache/larder/internal/fetch"
)

// A lookup says whether a repository still has a version, and with which hash; zero if it does not say.
type lookup func(r catalog.Release) (now digest.Digest, listed bool, err error)

func listedIn(index *chartindex.Index) lookup {
	return func(r catalog.Release) (digest.Digest, bool, error) {
		entry, ok := index.Find(r.Chart, r.Version)
		return entry.ArchiveDigest(), ok, nil
	}
}

// noteDrift records the versions that sets hold and that a repository has pruned or republished.
func (m *Mirror) noteDrift(ctx context.Context, repo Repo, look lookup) error {
	known, err := m.Catalog.Releases(ctx, repo.ID, repo.URL, "", "")
	if err != nil || len(known) == 0 {
		return err
	}
	var drifts []catalog.Drift
	for _, k := range known {
		if !k.InSet {
			continue
		}
		now, listed, err := look(k.Release)
		if err != nil {
			return err
		}
		drift := catalog.Drift{Pair: catalog.Pair{URL: fmt.Sprintf("%s/%s@%s", repo, k.Chart, k.Version), Digest: k.Digest}}
		switch {
		case !listed:
			drift.State, drift.Detail = catalog.Gone, "the repository no longer has this version"
		case !now.IsZero() && now != k.Digest:
			drift.State, drift.Actual, drift.Detail = catalog.Changed, now, "the repository has published this version again, with other bytes"
		default:
			continue
		}
		drifts = append(drifts, drift)
	}
	return m.Catalog.RecordChartDrift(ctx, repo.URL, drifts)
}

// CheckDrift asks the repositories of which sets hold charts, and that nobody has asked for an interval.
func (m *Mirror) CheckDrift(ctx context.Context, interval time.Duration) error {
	due, err := m.Catalog.ReposDue(ctx, interval)
	if err != nil {
		return err
	}
	// A repository has a row only once it has really answered, so any credential of its own may go to it.
	s := m.ForBatch(cache.Policy{Spender: fetch.Spender{Any: true}})
	var errs []error
	for _, row := range due {
		if repo := RepoOf(row); repo.IsRegistry() {
			errs = append(errs, s.checkRegistry(ctx, repo))
		} else {
			_, err := s.indexOf(ctx, repo)
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (s *Session) checkRegistry(ctx context.Context, repo Repo) error {
	err := s.noteDrift(ctx, repo, func(r catalog.Release) (digest.Digest, bool, error) {
		for _, version := range []string{r.Version, "v" + r.Version} { // A release is kept without its v.
			chart, err := s.resolve(ctx, Ref{repo, r.Chart, version}, chartindex.Version{URL: repo.URL + "/" + r.Chart})
			if f, _ := errors.AsType[*api.Failure](err); f == nil || f.Code != api.CodeNotFound {
				return chart.Archive.Digest, true, err
			}
		}
		return digest.Digest{}, false, nil
	})
	if err != nil {
		return s.Catalog.RecordIndexError(ctx, repo.ID, err.Error())
	}
	return s.Catalog.RecordIndex(ctx, repo.ID, repo.URL, digest.Digest{})
}
