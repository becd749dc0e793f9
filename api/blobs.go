package api

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/larder-cache/larder/api/digest"
)

// Download writes a blob to w, hashing it on the way, and returns its length.
// Only a nil error means that w has the right bytes: after any other, discard what was written.
// Bytes that hash otherwise give a [*Failure] with [CodeHashMismatch].
func (c *Client) Download(ctx context.Context, d digest.Digest, w io.Writer) (int64, error) {
	hash := sha256.New()
	n, err := c.stream(ctx, route(nil, "blobs", d.String()), io.MultiWriter(w, hash))
	if err != nil {
		return n, err
	}
	if got := digest.Digest(hash.Sum(nil)); got != d {
		return n, &Failure{
			Code:     CodeHashMismatch,
			Message:  fmt.Sprintf("asked %s for %s, but the bytes received hash to %s", c.base, d, got),
			Expected: d, Actual: got, Size: n,
		}
	}
	return n, nil
}

// stream copies the body of a GET to w.
func (c *Client) stream(ctx context.Context, path string, w io.Writer) (int64, error) {
	req, err := c.newRequest(ctx, http.MethodGet, path, nil)
	if err != nil {
		return 0, err
	}
	resp, err := c.send(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	n, err := io.CopyBuffer(w, resp.Body, make([]byte, 256<<10))
	if err != nil {
		return n, fmt.Errorf("download %s: %w", path, err)
	}
	return n, nil
}

// UploadOptions say more about an upload. The zero value will do.
type UploadOptions struct {
	// Filename is what to call the blob where an artifact names only its hash.
	Filename string
	// Collectable lets the blob be collected like a download, because it can be made again. Otherwise it never is.
	Collectable bool
}

// Upload stores the size bytes of r as the blob d. The service refuses bytes that hash otherwise.
// It does not close r.
func (c *Client) Upload(ctx context.Context, d digest.Digest, r io.Reader, size int64, opts UploadOptions) (*Blob, error) {
	query := url.Values{"filename": {opts.Filename}, "collectable": {strconv.FormatBool(opts.Collectable)}}
	req, err := c.newUpload(ctx, http.MethodPut, route(query, "blobs", d.String()), r, size)
	if err != nil {
		return nil, err
	}
	return receive[Blob](c, req)
}

// newUpload makes a request whose body is sent only once the service has agreed to take it.
// A size of -1 means unknown.
func (c *Client) newUpload(ctx context.Context, method, path string, r io.Reader, size int64) (*http.Request, error) {
	body := io.NopCloser(r)
	if size == 0 {
		body = http.NoBody
	}
	req, err := c.newRequest(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	req.ContentLength = size
	req.Header.Set("Content-Type", "application/octet-stream")
	req.Header.Set("Expect", "100-continue")
	return req, nil
}
