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
	var versions []string
	err = lister.Tags(ctx, "", func(tags []string) error {
		if len(versions)+len(tags) > maxTags {
			return tooLargef("the chart has more tags than the limit of %d", maxTags)
		}
		for _, tag := range tags {
			if checkTag(tag) == nil {
				versions = append(versions, versionOf(tag))
			}
		}
		return nil
	})
	switch {
	case errors.Is(err, errdef.ErrTooManyPages):
		return nil, tooLargef("the chart's tags fill more pages than the limit of %d", maxPages)
	case err != nil:
		return nil, missing(explain(ctx, err), "chart "+repo.ref.Repository)
	}
	return versions, nil
}
