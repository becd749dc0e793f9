package api

import (
	"context"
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
