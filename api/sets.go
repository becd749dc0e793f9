package api

import (
	"context"
	"io"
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

// Rollback gives a set the list of an earlier revision, as a new revision; 0 asks for the one before the current one.
func (c *Client) Rollback(ctx context.Context, name string, revision int) (*Set, error) {
	return call[Set](ctx, c, http.MethodPost, route(revisionQuery(revision), "sets", name, "rollback"))
}

// Export writes a revision of a set (0: the current one) and its blobs to w as one tar, and returns its length.
// After an error, discard what was written.
func (c *Client) Export(ctx context.Context, name string, revision int, w io.Writer) (int64, error) {
	return c.stream(ctx, route(revisionQuery(revision), "sets", name, "export"), w)
}

// Import takes in the size bytes (-1: unknown) of an export and moves its set, or the set named if name is not empty.
func (c *Client) Import(ctx context.Context, name string, r io.Reader, size int64) (*Set, error) {
	req, err := c.newUpload(ctx, http.MethodPost, route(url.Values{"set": {name}}, "import"), r, size)
	if err != nil {
		return nil, err
	}
	return receive[Set](c, req)
}

func revisionQuery(revision int) url.Values {
	if revision == 0 {
		return nil
	}
	return url.Values{"revision": {strconv.Itoa(revision)}}
}
