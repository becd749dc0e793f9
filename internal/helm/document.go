package helm

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"sync"

	"github.com/maypok86/otter/v2"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/chartindex"
)

// A Document is an index as helm is served it. Its URLs are relative, so it suits every alias and every replica.
type Document struct {
	JSON    []byte
	Digest  digest.Digest
	Gzipped func() []byte
}

func newDocument(versions []chartindex.Version) (*Document, error) {
	for i, v := range versions {
		versions[i].URL = chartPath(v)
	}
	var text bytes.Buffer
	if err := chartindex.Write(&text, versions); err != nil {
		return nil, err
	}
	d := &Document{JSON: text.Bytes(), Digest: digest.Of(text.Bytes())}
	d.Gzipped = sync.OnceValue(func() []byte {
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		_, _ = w.Write(d.JSON) // A bytes.Buffer never fails.
		_ = w.Close()
		return zipped.Bytes()
	})
	return d, nil
}

// Document returns a repository's index, in which the versions that sets hold stay as they were.
// That of a registry, which lists nothing, has the versions that have been fetched from it.
func (s *Session) Document(ctx context.Context, repo Repo) (*Document, error) {
	var current index
	if !repo.IsRegistry() {
		var err error
		if current, err = s.indexOf(ctx, repo); err != nil {
			return nil, err
		}
	}
	known, err := s.Catalog.Releases(ctx, repo.ID, repo.URL, "", "")
	if err != nil {
		return nil, err
	}
	kept := departures(current.Index, known)
	key := digest.Of(fmt.Append(nil, current.Blob.Digest, kept))
	return s.documents.Get(context.WithoutCancel(ctx), key, otter.LoaderFunc[digest.Digest, *Document](
		func(ctx context.Context, _ digest.Digest) (*Document, error) {
			return newDocument(s.merge(ctx, current.Index, kept))
		}))
}

// departures returns the releases to list that an index, which may be nil, does not have as they are.
func departures(index *chartindex.Index, known []catalog.KnownRelease) []catalog.Release {
	byVersion := map[catalog.Release][]catalog.KnownRelease{}
	var order []catalog.Release
	for _, k := range known {
		version := catalog.Release{Chart: k.Chart, Version: k.Version}
		if byVersion[version] == nil {
			order = append(order, version)
		}
		byVersion[version] = append(byVersion[version], k)
	}
	var kept []catalog.Release
	for _, r := range order {
		releases := byVersion[r]
		var listed digest.Digest
		if index != nil {
			entry, _ := index.Find(r.Chart, r.Version)
			listed = entry.ArchiveDigest()
		}
		if r.Digest = standing(releases, listed); r.Digest.IsZero() && index == nil {
			r.Digest = releases[len(releases)-1].Digest
		}
		if !r.Digest.IsZero() && r.Digest != listed {
			kept = append(kept, r)
		}
	}
	return kept
}

// merge lists the kept releases, and the other versions of an index, which may be nil.
func (m *Mirror) merge(ctx context.Context, index *chartindex.Index, kept []catalog.Release) []chartindex.Version {
	var versions []chartindex.Version
	replaced := map[[2]string]bool{}
	for _, r := range kept {
		v := m.describe(ctx, r)
		if index != nil {
			if entry, ok := index.Find(r.Chart, r.Version); ok {
				v.Version, v.URL, replaced[[2]string{r.Chart, entry.Version}] = entry.Version, entry.URL, true
			}
		}
		versions = append(versions, v)
	}
	if index == nil {
		return versions
	}
	for _, chart := range index.Charts() {
		for _, v := range index.Versions(chart) {
			if v.Digest = v.ArchiveDigest(); !replaced[[2]string{chart, v.Version}] {
				versions = append(versions, v)
			}
		}
	}
	return versions
}

// describe returns the entry of a held chart, from its own Chart.yaml. If that cannot be read, name and version must do.
func (m *Mirror) describe(ctx context.Context, r catalog.Release) chartindex.Version {
	v, err := m.entries.Get(ctx, r.Digest, otter.LoaderFunc[digest.Digest, chartindex.Version](
		func(ctx context.Context, d digest.Digest) (chartindex.Version, error) {
			content, err := m.Cache.Open(ctx, d)
			if err != nil {
				return chartindex.Version{}, err
			}
			defer content.Close()
			return chartindex.FromArchive(content)
		}))
	if err != nil {
		m.Log.WarnContext(ctx, "a chart is listed without its details", "sha256", r.Digest, "error", err)
	}
	if v.Version != "v"+r.Version {
		v.Version = r.Version
	}
	v.Chart, v.Digest = r.Chart, r.Digest
	return v
}

// SetDocument returns the index of the charts among a set's entries.
func (m *Mirror) SetDocument(ctx context.Context, entries []catalog.Entry) (*Document, error) {
	var versions []chartindex.Version
	for _, e := range entries {
		if e.Chart != "" {
			versions = append(versions, m.describe(ctx, catalog.Release{Chart: e.Chart, Version: e.Version, Digest: e.Digest}))
		}
	}
	return newDocument(versions)
}
