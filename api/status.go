package api

import (
	"context"
	"iter"
	"net/http"
	"net/url"
)

// Status returns the cache's totals.
func (c *Client) Status(ctx context.Context) (*Status, error) {
	return call[Status](ctx, c, http.MethodGet, route(nil, "status"))
}

// Source returns what a URL has been seen to serve, with the newest page of its history.
func (c *Client) Source(ctx context.Context, sourceURL string) (*Source, error) {
	return call[Source](ctx, c, http.MethodGet, route(url.Values{"url": {sourceURL}}, "sources"))
}

// Drift yields the pinned URLs that no longer serve their hashes, the latest first.
func (c *Client) Drift(ctx context.Context) iter.Seq2[Drift, error] {
	return paged(ctx, c, func(p *DriftPage) ([]Drift, string) { return p.Drift, p.Next }, nil, "drift")
}
