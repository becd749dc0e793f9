package api

import (
	"context"
	"io"
	"iter"
	"net/http"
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

// RegistryTags returns the tags that a chart has now in an OCI registry, as versions.
func (c *Client) RegistryTags(ctx context.Context, repo, chart string) ([]string, error) {
	reply, err := call[Tags](ctx, c, http.MethodGet, route(url.Values{"repo": {repo}, "chart": {chart}}, "registry", "tags"))
	if err != nil {
		return nil, err
	}
	return reply.Tags, nil
}

// RegistryChart returns the hash and size that a version of a chart has now in an OCI registry.
func (c *Client) RegistryChart(ctx context.Context, repo, chart, version string) (*Blob, error) {
	return call[Blob](ctx, c, http.MethodGet, route(url.Values{"repo": {repo}, "chart": {chart}, "version": {version}}, "registry", "chart"))
}
