package api

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strconv"
)

// Sets yields the current revision of each set whose name begins with prefix, by name.
func (c *Client) Sets(ctx context.Context, prefix string) iter.Seq2[Revision, error] {
	split := func(p *SetPage) ([]Revision, string) { return p.Sets, p.Next }
	return paged(ctx, c, split, url.Values{"prefix": {prefix}}, "sets")
}

// Set returns one revision of a set; 0 asks for the current one.
func (c *Client) Set(ctx context.Context, name string, revision int) (*Set, error) {
	return call[Set](ctx, c, http.MethodGet, route(revisionQuery(revision), "sets", name))
}

// Revisions yields the kept revisions of a set, newest first.
func (c *Client) Revisions(ctx context.Context, name string) iter.Seq2[Revision, error] {
	split := func(p *RevisionPage) ([]Revision, string) { return p.Revisions, p.Next }
	return paged(ctx, c, split, nil, "sets", name, "revisions")
}

// DeleteSet deletes a set with all its revisions. Its blobs stay until they are collected.
func (c *Client) DeleteSet(ctx context.Context, name string) error {
	return c.delete(ctx, route(nil, "sets", name))
}

func revisionQuery(revision int) url.Values {
	if revision == 0 {
		return nil
	}
	return url.Values{"revision": {strconv.Itoa(revision)}}
}
