package api

import (
	"context"
	"io"
	"iter"
	"net/url"
)

// AddRepo mirrors the chart repository at repoURL under an alias.
func (c *Client) AddRepo(ctx context.Context, alias, repoURL string) (*Repo, error) {
	return post[Repo](ctx, c, route(nil, "repos", alias), RepoRequest{URL: repoURL})
}

// Repos yields the chart repositories that have an alias or have been ensured.
func (c *Client) Repos(ctx context.Context) iter.Seq2[Repo, error] {
	return paged(ctx, c, func(p *RepoPage) ([]Repo, string) { return p.Repos, p.Next }, nil, "repos")
}

// RemoveRepo removes an alias or, given an id, a repository with all its aliases.
func (c *Client) RemoveRepo(ctx context.Context, name string) error {
	return c.delete(ctx, route(nil, "repos", name))
}

// Mirror writes to w a file of the mirror that has an alias or id, and returns its length. The path is
// "index.yaml", or one of the relative URLs in that index, escaped as it is there.
func (c *Client) Mirror(ctx context.Context, repo, path string, w io.Writer) (int64, error) {
	return c.stream(ctx, "/helm/"+url.PathEscape(repo)+"/"+path, w)
}
