package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/chartindex"
	"github.com/larder-cache/larder/internal/fetch"
)

// chart finds out which bytes a version stands for, and has them held.
func (s *Session) chart(ctx context.Context, ref Ref, pin digest.Digest, watch func(*cache.Download)) (cache.Outcome, error) {
	entry, warnings, err := s.entry(ctx, ref)
	unlisted, _ := errors.AsType[*api.Failure](err)
	if err != nil && (unlisted == nil || unlisted.Code != api.CodeNotFound) {
		return cache.Outcome{}, err
	}
	known, err := s.Catalog.Releases(ctx, ref.ID, ref.URL, ref.Chart, ref.Version)
	if err != nil {
		return cache.Outcome{}, err
	}

	want := cmp.Or(pin, standing(known, entry.Digest), entry.Digest)
	var outcome cache.Outcome
	if slices.ContainsFunc(known, func(k catalog.KnownRelease) bool { return k.Digest == want }) {
		outcome = s.Cache.Hits(ctx, []cache.Artifact{{Digest: want}})[0]
	}
	switch {
	case outcome.Decided():
	case unlisted != nil:
		return outcome, unlisted
	case chartindex.IsOCI(entry.URL):
		outcome, err = s.fromRegistry(ctx, ref, entry, want, watch)
		if err != nil && want == entry.Digest {
			outcome, err = s.lastReleased(ctx, known, err)
		}
	default:
		outcome, err = s.fromURL(ctx, ref, entry, want, watch)
	}
	outcome.Warnings = append(slices.Clone(warnings), outcome.Warnings...)
	return outcome, err
}

// standing returns the hash that sets hold for a version, if any do: the listed one if they hold that, else the oldest.
// So a version that its origin prunes or republishes stays what it was until someone pins it otherwise.
func standing(known []catalog.KnownRelease, listed digest.Digest) (held digest.Digest) {
	for _, k := range known {
		if k.InSet && (held.IsZero() || k.Digest == listed) {
			held = k.Digest
		}
	}
	return held
}

// entry returns a version as its repository lists it, with an absolute URL, and the warnings that go with the index.
func (s *Session) entry(ctx context.Context, ref Ref) (chartindex.Version, []api.Warning, error) {
	if ref.IsRegistry() {
		return chartindex.Version{URL: ref.URL + "/" + ref.Chart}, nil, nil
	}
	current, err := s.indexOf(ctx, ref.Repo)
	if err != nil {
		return chartindex.Version{}, nil, err
	}
	entry, ok := current.Find(ref.Chart, ref.Version)
	if !ok {
		return entry, current.Warnings, unlisted(ref, current.Versions(ref.Chart))
	}
	if entry.URL, err = chartindex.ChartURL(ref.URL, entry.URL); err != nil {
		return entry, nil, badEntry(ref, err)
	}
	return entry, current.Warnings, nil
}

func unlisted(ref Ref, versions []chartindex.Version) *api.Failure {
	if len(versions) == 0 {
		return notFound(fmt.Sprintf("%s has no chart named %q", ref.Repo, ref.Chart))
	}
	var newest []string
	for _, v := range versions[:min(len(versions), 3)] {
		newest = append(newest, v.Version)
	}
	return notFound(fmt.Sprintf("%s has no version %s of %s; its newest are %s", ref.Repo, ref.Version, ref.Chart, strings.Join(newest, ", ")))
}

func badEntry(ref Ref, err error) *api.Failure {
	return &api.Failure{Code: api.CodeOriginError, Message: fmt.Sprintf("%s lists %s %s with a URL that cannot be used: %v", ref.Repo, ref.Chart, ref.Version, err)}
}

// fromURL downloads a chart from where its index says.
func (s *Session) fromURL(ctx context.Context, ref Ref, entry chartindex.Version, want digest.Digest, watch func(*cache.Download)) (cache.Outcome, error) {
	u, err := ref.address(entry.URL)
	if err != nil {
		return cache.Outcome{}, badEntry(ref, err)
	}
	a := cache.Artifact{URLs: []fetch.URL{u}, Digest: want, Policy: s.policy}
	a.VerifyURL = true // An index that gives this chart another's digest must not get us to serve that other.
	outcome, err := s.get(ctx, a, watch)
	if err == nil && len(outcome.Warnings) == 0 {
		err = s.Catalog.RecordRelease(ctx, ref.release(outcome.Blob.Digest))
	}
	return outcome, err
}

// lastReleased answers, if stale bytes are allowed, with what a registry that now fails last had for a version.
func (s *Session) lastReleased(ctx context.Context, known []catalog.KnownRelease, err error) (cache.Outcome, error) {
	if f := cache.AsFailure(err); s.policy.AllowStale && len(known) > 0 && f.Code == api.CodeOriginError {
		if outcome := s.Cache.Hits(ctx, []cache.Artifact{{Digest: known[len(known)-1].Digest}})[0]; outcome.Status == api.ResultHit {
			outcome.Warnings = []api.Warning{{Code: api.CodeStale, Message: "these are the bytes last seen for this version, since the registry now fails: " + f.Message}}
			return outcome, nil
		}
	}
	return cache.Outcome{}, err
}

// Provenance has the provenance file of a chart held. Helm checks it, against a key that only its user has.
func (s *Session) Provenance(ctx context.Context, ref Ref) (digest.Digest, error) {
	entry, _, err := s.entry(ctx, ref)
	if err != nil {
		return digest.Digest{}, err
	}
	a := cache.Artifact{Policy: s.policy}
	if chartindex.IsOCI(entry.URL) {
		chart, err := s.resolve(ctx, ref, entry)
		if err != nil {
			return digest.Digest{}, err
		}
		if chart.Provenance.Digest.IsZero() {
			return digest.Digest{}, notFound("the chart has no provenance file")
		}
		a = s.layer(chart.Provenance)
	} else {
		path, query, _ := strings.Cut(entry.URL, "?")
		u, err := ref.address(strings.TrimSuffix(path+".prov?"+query, "?"))
		if err != nil {
			return digest.Digest{}, badEntry(ref, err)
		}
		a.URLs = []fetch.URL{u}
	}
	outcome, err := s.get(ctx, a, nil)
	if f := outcome.Failure; f != nil && !f.Retryable && f.Code != api.CodeHashMismatch {
		err = notFound("the chart has no provenance file: " + f.Message)
	}
	return outcome.Blob.Digest, err
}
