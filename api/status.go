package api

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// Status returns the cache's totals, its recent usage and the downloads under way.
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

// Batches yields the batches of the last week, or only those that failed, the latest first.
func (c *Client) Batches(ctx context.Context, onlyFailed bool) iter.Seq2[BatchSummary, error] {
	split := func(p *BatchPage) ([]BatchSummary, string) { return p.Batches, p.Next }
	return paged(ctx, c, split, url.Values{"failed": {strconv.FormatBool(onlyFailed)}, "limit": {"100"}}, "batches")
}

// Why says who uses a blob or a URL, given as text, and where it has been seen. Its lists are whole.
func (c *Client) Why(ctx context.Context, hashOrURL string) (*Why, error) {
	query := url.Values{"sha256": {hashOrURL}}
	if strings.Contains(hashOrURL, "/") {
		query = url.Values{"url": {hashOrURL}}
	}
	var whole *Why
	for page, err := range paged(ctx, c, func(p *Why) ([]*Why, string) { return []*Why{p}, p.Next }, query, "why") {
		switch {
		case err != nil:
			return nil, err
		case whole == nil:
			whole = page
		default:
			whole.Uses, whole.History = append(whole.Uses, page.Uses...), append(whole.History, page.History...)
			whole.Drift = append(whole.Drift, page.Drift...)
		}
	}
	whole.Next = ""
	return whole, nil
}
