package inspect

import (
	"cmp"
	"context"
	"errors"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
	"github.com/larder-cache/larder/internal/paging"
)

// WhyBlob says who uses the blob that has a hash, and which URLs have served it.
func (in *Inspector) WhyBlob(ctx context.Context, hash string, p paging.Page) (api.Why, error) {
	d, err := digest.Parse(hash)
	if err != nil {
		return api.Why{}, invalid(err.Error())
	}
	why, err := in.why(ctx, api.Why{SHA256: d}, catalog.Subject{Digest: d}, p)
	return why, explain(err, "%s is not held, and no URL has been seen to serve it", d)
}

// WhyURL says who uses a URL, and what it has served.
func (in *Inspector) WhyURL(ctx context.Context, rawURL string, p paging.Page) (api.Why, error) {
	u, err := fetch.ParseURL(rawURL)
	if err != nil {
		return api.Why{}, invalid("url: " + err.Error())
	}
	source, err := in.Catalog.Source(ctx, u.Source())
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return api.Why{}, err
	}
	why, err := in.why(ctx, api.Why{URL: u.String(), SHA256: source.Digest}, catalog.Subject{URL: u.Source()}, p)
	return why, explain(err, "no set names %s, and nothing has been fetched from it", u)
}

// WhySource is WhyURL for the URL that has a source id.
func (in *Inspector) WhySource(ctx context.Context, id string, p paging.Page) (api.Why, error) {
	if _, err := digest.Parse(id); err != nil {
		return api.Why{}, invalid("that is not the id of a source")
	}
	rawURL, err := in.Catalog.SourceURL(ctx, id)
	if err != nil {
		return api.Why{}, explain(err, "there is no such source")
	}
	return in.WhyURL(ctx, rawURL, p)
}

// why fills in an answer. The error is [catalog.ErrNotFound] if nothing at all is known of s.
func (in *Inspector) why(ctx context.Context, why api.Why, s catalog.Subject, p paging.Page) (api.Why, error) {
	skip, err := p.Number()
	if err != nil {
		return why, err
	}
	if b, err := in.Catalog.BlobDetail(ctx, why.SHA256); err == nil {
		why.Blob = new(in.showBlob(b))
	} else if !errors.Is(err, catalog.ErrNotFound) {
		return why, err
	}
	uses, err := in.Catalog.Uses(ctx, s, skip, p.Ask())
	if err != nil {
		return why, err
	}
	history, err := in.Catalog.History(ctx, s, skip, p.Ask())
	if err != nil {
		return why, err
	}
	drift, err := in.Catalog.DriftOf(ctx, s, skip, p.Ask())
	if err == nil && skip == 0 && why.Blob == nil && len(uses)+len(history) == 0 {
		err = catalog.ErrNotFound
	}
	var next [3]string
	why.Uses, next[0] = paging.FillCounting(p, skip, uses, showUse)
	why.History, next[1] = paging.FillCounting(p, skip, history, showSighting)
	why.Drift, next[2] = paging.FillCounting(p, skip, drift, showDrift)
	why.Next = cmp.Or(next[:]...)
	return why, err
}

func showUse(u catalog.Use) api.Use {
	return api.Use{Set: u.Set, Name: u.Name, URL: fetch.Mask(u.URL), SHA256: u.Digest, Revision: u.Revision, Current: u.Current}
}

func showSighting(s catalog.Sighting) api.Sighting {
	return api.Sighting{
		URL: fetch.Mask(s.URL), SourceID: catalog.SourceKey(s.URL), SHA256: s.Digest, Size: s.Size, FirstSeen: s.FirstSeen, LastSeen: s.LastSeen,
	}
}

// Source returns what a URL has been seen to serve.
func (in *Inspector) Source(ctx context.Context, rawURL string, p paging.Page) (api.Source, error) {
	u, err := fetch.ParseURL(rawURL)
	if err != nil {
		return api.Source{}, invalid("url: " + err.Error())
	}
	skip, err := p.Number()
	if err != nil {
		return api.Source{}, err
	}
	row, err := in.Catalog.Source(ctx, u.Source())
	if err != nil {
		return api.Source{}, explain(err, "nothing has been fetched from %s", u)
	}
	source := api.Source{URL: u.String(), SHA256: row.Digest, ETag: row.ETag, Filename: row.Filename, CheckedAt: row.CheckedAt}
	history, err := in.Catalog.History(ctx, catalog.Subject{URL: u.Source()}, skip, p.Ask())
	source.History, source.Next = paging.FillCounting(p, skip, history, showSighting)
	return source, err
}
