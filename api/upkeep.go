package api

import (
	"context"
	"net/http"

	"github.com/larder-cache/larder/api/digest"
)

// Collect takes the blobs that nothing keeps and nobody uses, and clears away what dead processes left.
func (c *Client) Collect(ctx context.Context, req CollectRequest) (*Collection, error) {
	return post[Collection](ctx, c, route(nil, "gc"), req)
}

// Check hashes everything that is stored, a page at a time, and returns the sum of the pages.
// If progress is not nil, it is called with the sum so far after each.
func (c *Client) Check(ctx context.Context, req CheckRequest, progress func(*CheckReport)) (*CheckReport, error) {
	sum := &CheckReport{Findings: []Finding{}}
	for {
		page, err := post[CheckReport](ctx, c, route(nil, "check"), req)
		if err != nil {
			return nil, err
		}
		sum.Blobs += page.Blobs
		sum.Size += page.Size
		sum.Unknown += page.Unknown
		sum.Adopted += page.Adopted
		sum.Findings = append(sum.Findings, page.Findings...)
		if req.Cursor = page.Next; page.Next == "" {
			return sum, nil
		}
		if progress != nil {
			progress(sum)
		}
	}
}

// Remove removes a blob, even an upload. The service refuses one that is in a kept revision or within its grace period.
func (c *Client) Remove(ctx context.Context, d digest.Digest) (*Blob, error) {
	return call[Blob](ctx, c, http.MethodDelete, route(nil, "blobs", d.String()))
}
