package oci

import (
	"context"
	"errors"
	"strings"

	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/larder-cache/larder/internal/fetch"
)

const (
	tagsPerPage = 1000 // Some registries refuse to give more.
	maxPages    = 1000
	maxTags     = 100_000
)

// Versions returns a chart's tags as versions, in the registry's order. Tags such as
// "latest" are among them. An unknown chart has the Status 404.
func (c *Client) Versions(ctx context.Context, chart string, by fetch.Spender) ([]string, error) {
	repo, err := c.repository(ctx, chart, by)
	if err != nil {
		return nil, err
	}
	lister := remote.Repository{
		Client:          repo.client,
		Reference:       repo.ref,
		PlainHTTP:       strings.HasPrefix(repo.url.Source(), "http:"),
		TagListPageSize: tagsPerPage,
		TagListMaxPages: maxPages,
	}
	list := tagList{seen: map[string]bool{}}
	err = lister.Tags(ctx, "", list.add)
	// A registry need not send a Link, so a full page without one may have another after it.
	for err == nil && list.after != "" {
		err = lister.Tags(ctx, list.after, list.add)
	}
	switch {
	case errors.Is(err, errdef.ErrTooManyPages):
		return nil, tooLargef("the chart's tags fill more pages than the limit of %d", maxPages)
	case err != nil:
		return nil, missing(explain(ctx, err), "chart "+repo.ref.Repository)
	}
	return list.versions, nil
}

// tagList gathers the pages of a listing.
type tagList struct {
	versions []string
	seen     map[string]bool
	count    int    // of all tags, repeats included
	after    string // the last tag of the last page, if that was full and the tag new
}

func (l *tagList) add(page []string) error {
	if l.count += len(page); l.count > maxTags {
		return tooLargef("the chart has more tags than the limit of %d", maxTags)
	}
	if l.after = ""; len(page) == tagsPerPage && !l.seen[page[len(page)-1]] {
		l.after = page[len(page)-1]
	}
	for _, tag := range page {
		if !l.seen[tag] && checkTag(tag) == nil {
			l.versions = append(l.versions, versionOf(tag))
		}
		l.seen[tag] = true
	}
	return nil
}
