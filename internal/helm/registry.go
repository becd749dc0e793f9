package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/chartindex"
	"github.com/larder-cache/larder/internal/fetch"
	"github.com/larder-cache/larder/internal/oci"
)

// fromRegistry downloads a chart whose entry points at a registry.
func (s *Session) fromRegistry(ctx context.Context, ref Ref, entry chartindex.Version, want digest.Digest, watch func(*cache.Download)) (cache.Outcome, error) {
	chart, err := s.resolve(ctx, ref, entry)
	if err != nil {
		return cache.Outcome{}, err
	}
	// Indexes differ on whether the digest of such an entry is the archive's or the manifest's.
	if got := chart.Archive.Digest; !want.IsZero() && want != got && (want != entry.Digest || want != chart.Manifest) {
		return cache.Outcome{}, &api.Failure{
			Code: api.CodeHashMismatch, URL: entry.URL, Expected: want, Actual: got, Size: chart.Archive.Size,
			Message: fmt.Sprintf("%s has other bytes for version %s: expected %s, got %s", entry.URL, ref.Version, want, got),
		}
	}
	outcome, err := s.get(ctx, s.layer(chart.Archive), watch)
	outcome.Warnings = nil // The manifest has just vouched for the layer's address.
	if err == nil && ref.IsRegistry() {
		err = s.Catalog.RecordIndex(ctx, ref.ID, ref.URL, digest.Digest{})
	}
	if err == nil {
		err = s.Catalog.RecordRelease(ctx, ref.release(outcome.Blob.Digest))
	}
	return outcome, err
}

func (s *Session) resolve(ctx context.Context, ref Ref, entry chartindex.Version) (oci.Chart, error) {
	name, tagged, err := oci.Split(entry.URL)
	if err != nil {
		return oci.Chart{}, badEntry(ref, err)
	}
	version := cmp.Or(tagged, ref.Version)
	chart, err := s.Registry.Resolve(ctx, name, version, s.policy.Spender)
	return chart, registryFailure(name+":"+version, err)
}

// Tags returns the tags of a chart in a registry.
func (s *Session) Tags(ctx context.Context, ref Ref) ([]string, error) {
	tags, err := s.Registry.Versions(ctx, ref.URL+"/"+ref.Chart, s.policy.Spender)
	return tags, registryFailure(ref.URL+"/"+ref.Chart, err)
}

// Archive returns what a registry has now for a version, whatever sets hold.
func (s *Session) Archive(ctx context.Context, ref Ref) (api.Blob, error) {
	chart, err := s.resolve(ctx, ref, chartindex.Version{URL: ref.URL + "/" + ref.Chart})
	return api.Blob{SHA256: chart.Archive.Digest, Size: chart.Archive.Size}, err
}

// registryFailure explains an error of the registry about subject.
func registryFailure(subject string, err error) error {
	e, ok := errors.AsType[*fetch.Error](err)
	if !ok {
		return err
	}
	f := cache.OriginFailure(subject, e)
	if e.Status == http.StatusNotFound {
		f.Code = api.CodeNotFound
	}
	return f
}

func (s *Session) layer(l oci.Layer) cache.Artifact {
	return cache.Artifact{
		URLs: []fetch.URL{l.URL}, Digest: l.Digest, Policy: cache.Policy{Spender: s.policy.Spender},
		Open: func(ctx context.Context) (io.ReadCloser, int64, error) {
			body, err := s.Registry.Open(ctx, l, s.policy.Spender)
			return body, l.Size, err
		},
	}
}
