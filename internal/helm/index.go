package helm

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/chartindex"
	"github.com/larder-cache/larder/internal/fetch"
)

// An index is a repository's, with how it was come by.
type index struct {
	*chartindex.Index
	cache.Outcome
}

// helmPatience is how long helm is kept waiting for a silent origin, when there is an older index to give it.
const helmPatience = 10 * time.Second

// index returns a repository's index, asking its origin unless that was done within maxAge.
func (m *Mirror) index(ctx context.Context, repo Repo, policy cache.Policy, maxAge time.Duration) (index, error) {
	row, err := m.Catalog.Repo(ctx, repo.ID)
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return index{}, err
	}
	known := err == nil
	if known && row.Asked < maxAge {
		if last, err := m.lastGood(ctx, row); !errors.Is(err, cache.ErrNotHeld) {
			return last, err
		}
	}

	refreshed := m.refreshes.DoChan(fmt.Sprint(repo.ID, repo.userInfo, policy.Spender), func() (any, error) {
		return m.refresh(m.ctx, repo, policy.Spender)
	})
	var impatient <-chan time.Time
	if known && maxAge > 0 {
		impatient = time.After(helmPatience)
	}
	select {
	case <-ctx.Done():
		return index{}, ctx.Err()
	case <-impatient:
		err = &api.Failure{Code: api.CodeOriginError, Message: repo.String() + " is slow to answer", Retryable: true}
	case result := <-refreshed:
		if fresh, ok := result.Val.(index); ok && result.Err == nil {
			return fresh, nil
		}
		err = result.Err
	}

	if f := cache.AsFailure(err); known && policy.AllowStale && f.Code != api.CodeStorageError {
		row.Error = f.Message
		if last, err := m.lastGood(ctx, row); err == nil {
			return last, nil
		}
	}
	return index{}, err
}

// lastGood returns the index that a row has.
func (m *Mirror) lastGood(ctx context.Context, row catalog.Repo) (index, error) {
	b, err := m.Cache.Stat(ctx, row.Index)
	if err != nil {
		return index{}, err
	}
	last := index{Outcome: cache.Outcome{Status: api.ResultHit, Blob: b}}
	if row.Error != "" {
		last.Warnings = []api.Warning{cache.Stale(row.FreshAt, row.Error)}
	}
	last.Index, err = m.parse(ctx, row.Index)
	return last, err
}

// refresh asks a repository for its index, and makes that the last good one if it is an index at all.
func (m *Mirror) refresh(ctx context.Context, repo Repo, by fetch.Spender) (index, error) {
	u, err := repo.address(chartindex.IndexURL(repo.URL))
	if err != nil {
		return index{}, err
	}
	var fresh index
	fresh.Outcome, err = m.get(ctx, cache.Artifact{URLs: []fetch.URL{u}, Policy: cache.Policy{Spender: by, WeakValidators: true}}, nil)
	if err == nil {
		fresh.Index, err = m.parse(ctx, fresh.Blob.Digest)
	}
	if rubbish, ok := errors.AsType[rubbishError](err); ok {
		err = &api.Failure{Code: api.CodeOriginError, URL: u.String(), Message: fmt.Sprintf("%s is not a chart index: %v", u, rubbish.error), Retryable: true}
	}
	// A refusal of ours, or a wrong password, says nothing of the repository.
	if f, ok := errors.AsType[*api.Failure](err); ok && f.Code != api.CodeOriginDenied && !repo.HasUserInfo() {
		return index{}, errors.Join(err, m.Catalog.RecordIndexError(ctx, repo.ID, f.Message))
	}
	if err == nil {
		err = m.Catalog.RecordIndex(ctx, repo.ID, repo.URL, fresh.Blob.Digest)
	}
	if err == nil {
		err = m.noteDrift(ctx, repo, listedIn(fresh.Index))
	}
	return fresh, err
}
