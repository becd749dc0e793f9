package cache

import (
	"context"
	"errors"
	"io"

	"github.com/larder-cache/larder/internal/fetch"
)

// receiveStream is the fetcher's part for an artifact that brings its own way to be opened.
func (c *Cache) receiveStream(ctx context.Context, d *Download) (fetch.Result, error) {
	body, size, err := d.artifact.Open(ctx)
	if err != nil {
		return fetch.Result{}, err
	}
	defer body.Close()
	d.setProgress(0, size)
	f, err := c.spool.Write(io.TeeReader(body, progressWriter{d}), size)
	if _, explained := errors.AsType[*fetch.Error](err); err != nil && !explained && ctx.Err() == nil {
		err = &fetch.Error{Kind: fetch.Origin, Retryable: true, Err: err}
	}
	if err != nil {
		return fetch.Result{}, err
	}
	if f.Digest != d.artifact.Digest {
		defer f.Close()
		return fetch.Result{}, &fetch.Error{Kind: fetch.Mismatch, Actual: f.Digest, Size: f.Size, Err: errors.New("the origin served other bytes than the hash names")}
	}
	return fetch.Result{File: f}, nil
}

type progressWriter struct{ *Download }

func (w progressWriter) Write(p []byte) (int, error) {
	w.done.Add(int64(len(p)))
	return len(p), nil
}
