package batch

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
)

// stored is a running batch as the catalog keeps it, for another process to finish. It has no user info.
type stored struct {
	Request     api.EnsureRequest `json:"request"`
	Token       string            `json:"token,omitempty"`
	AnyOrigin   bool              `json:"any_origin,omitempty"`
	Attended    bool              `json:"attended,omitempty"`
	HadUserInfo []int             `json:"had_user_info,omitempty"` // indexes of artifacts
}

func store(req Request, by Caller) ([]byte, error) {
	s := stored{Request: req.wire, Token: by.Spender.Token, AnyOrigin: by.Spender.Any, Attended: by.Attended}
	s.Request.Artifacts = slices.Clone(req.wire.Artifacts)
	for i, it := range req.items {
		a := &s.Request.Artifacts[i]
		a.Name, a.URL, a.Mirrors, a.Repo = it.name, it.URL().Source(), nil, it.ref.URL
		for _, u := range it.URLs[min(1, len(it.URLs)):] {
			a.Mirrors = append(a.Mirrors, u.Source())
		}
		if slices.ContainsFunc(it.URLs, fetch.URL.HasUserInfo) || it.ref.HasUserInfo() {
			s.HadUserInfo = append(s.HadUserInfo, i)
		}
	}
	return json.Marshal(s)
}

// restore returns the items of a running batch, and whether it was attended.
func restore(record catalog.Batch) (items []item, attended bool, err error) {
	var s stored
	if err := json.Unmarshal(record.Request, &s); err != nil {
		return nil, false, fmt.Errorf("read batch %s: %w", record.ID, err)
	}
	req, bad := Parse(s.Request)
	if len(bad) > 0 {
		return nil, false, fmt.Errorf("read batch %s: %s: %s", record.ID, bad[0].Pointer, bad[0].Detail)
	}
	for i := range req.items {
		req.items[i].Spender = fetch.Spender{Token: s.Token, Any: s.AnyOrigin}
	}
	for _, i := range s.HadUserInfo {
		req.items[i].lostUserInfo = true
	}
	return req.items, s.Attended, nil
}

// TakeOver starts the running batches that no process has, because it died or shut down.
func (r *Runner) TakeOver(ctx context.Context) error {
	orphans, err := r.catalog.Orphans(ctx)
	if err != nil {
		return err
	}
	for _, id := range orphans {
		record, lease, ok, err := r.catalog.ClaimBatch(ctx, id)
		if err != nil {
			return err
		}
		if !ok {
			continue
		}
		items, attended, err := restore(record)
		run := newRun(r, items)
		run.record, run.lease = record, lease
		switch {
		case err != nil:
			// A newer replica may have written it, and gets its turn when this lease runs out.
			r.log.ErrorContext(ctx, "cannot take over a batch", "error", err)
		case attended:
			if err := run.abandon(ctx); err != nil {
				return err
			}
		default:
			r.log.InfoContext(ctx, "taking over a batch", "batch", id)
			r.start(run)
		}
	}
	return nil
}

// abandon fails a batch whose command was interrupted. Finishing it later would move a set that nobody expects to move.
func (r *run) abandon(ctx context.Context) error {
	for i := range r.outcomes {
		r.outcomes[i] = cache.Outcome{Status: api.ResultFailed, Failure: &api.Failure{
			Code: api.CodeUnavailable, Message: "the command that ran this batch ended before the batch did", Retryable: true,
		}}
	}
	return r.finish(ctx, catalog.Failed)
}
