package inspect

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
	"github.com/larder-cache/larder/internal/paging"
)

// Found is what a search found.
type Found struct {
	Sets    []api.Revision
	Uses    []api.Use
	Blobs   []api.BlobDetail
	Sources []api.Sighting
	Repos   []api.Repo
	Batches []api.BatchSummary
	More    bool // of some kind than is listed
}

// Empty reports whether nothing was found.
func (f Found) Empty() bool {
	return len(f.Sets)+len(f.Uses)+len(f.Blobs)+len(f.Sources)+len(f.Repos)+len(f.Batches) == 0
}

// Search looks for a hash or its beginning, a whole URL, a batch's id, or a part of any name or URL.
func (in *Inspector) Search(ctx context.Context, base, text string) (f Found, err error) {
	text = strings.TrimPrefix(strings.TrimSpace(text), "sha256:")
	if text == "" || !paging.Storable(text) {
		return f, nil
	}
	p := paging.Page{Limit: 25}
	m, err := in.Catalog.Search(ctx, text, p.Ask())
	if err != nil {
		return f, err
	}
	if u, invalid := fetch.ParseURL(text); invalid == nil {
		if s, err := in.Catalog.Source(ctx, u.Source()); err == nil {
			m.Sources = append([]catalog.Source{s}, slices.DeleteFunc(m.Sources, func(other catalog.Source) bool { return other.URL == s.URL })...)
		} else if !errors.Is(err, catalog.ErrNotFound) {
			return f, err
		}
	}
	if b, err := in.Catalog.BatchSummary(ctx, text); err == nil {
		f.Batches = []api.BatchSummary{showBatch(b)}
	} else if !errors.Is(err, catalog.ErrNotFound) {
		return f, err
	}
	f.More = max(len(m.Sets), len(m.Uses), len(m.Blobs), len(m.Sources), len(m.Repos)) > p.Limit
	f.Sets, _ = paging.FillCounting(p, 0, m.Sets, showRevision)
	f.Uses, _ = paging.FillCounting(p, 0, m.Uses, showUse)
	f.Blobs, _ = paging.FillCounting(p, 0, m.Blobs, in.showBlob)
	f.Sources, _ = paging.FillCounting(p, 0, m.Sources, showSource)
	f.Repos, _ = paging.FillCounting(p, 0, m.Repos, func(r catalog.Repo) api.Repo { return ShowRepo(base, r) })
	return f, nil
}
