package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

const (
	// pollWait is how long the service may hold a poll, and so how often progress is reported.
	pollWait = 500 * time.Millisecond
	// pollPatience is how long polls may fail. A batch outlives its replica, so it covers a restart.
	pollPatience = 2 * time.Minute
)

// Ensure submits a batch and polls until it ends, so no connection has to outlast a proxy's timeout.
// A batch that failed is no error: look at its Status. If progress is not nil, it is called with
// each report of the batch while it runs. Cancelling ctx leaves the batch running in the service.
func (c *Client) Ensure(ctx context.Context, req EnsureRequest, progress func(*Batch)) (*Batch, error) {
	if req.Artifacts == nil {
		req.Artifacts = []Artifact{}
	}
	batch, err := post[Batch](ctx, c, route(url.Values{"wait": {pollWait.String()}}, "ensure"), req)
	for err == nil && batch.Status == BatchRunning {
		if progress != nil {
			progress(batch)
		}
		batch, err = c.poll(ctx, batch.ID)
	}
	return batch, err
}

// poll returns the next report of a batch, waiting out a service that is briefly away.
func (c *Client) poll(ctx context.Context, id string) (*Batch, error) {
	giveUp := time.Now().Add(pollPatience)
	for {
		batch, err := call[Batch](ctx, c, http.MethodGet, route(url.Values{"wait": {pollWait.String()}}, "batches", id))
		if err == nil {
			return batch, nil
		}
		p, refused := errors.AsType[*Problem](err)
		if refused && p.Status < http.StatusInternalServerError || time.Now().After(giveUp) {
			return nil, fmt.Errorf("follow batch %s: %w", id, err)
		}
		select {
		case <-time.After(pollWait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Batch returns a batch as it stands now.
func (c *Client) Batch(ctx context.Context, id string) (*Batch, error) {
	return call[Batch](ctx, c, http.MethodGet, route(nil, "batches", id))
}

// Plan says what a batch would change. It asks no origin, and needs only a read token.
func (c *Client) Plan(ctx context.Context, req EnsureRequest) (*Plan, error) {
	if req.Artifacts == nil {
		req.Artifacts = []Artifact{}
	}
	return post[Plan](ctx, c, route(nil, "plan"), req)
}
