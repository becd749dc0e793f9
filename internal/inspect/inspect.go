// Package inspect answers an operator's questions, so that the API and the web page give the same answers.
// It masks every URL, and holds no blob: looking at something never keeps it. Links are the server's to add.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/batch"
	"github.com/larder-cache/larder/internal/cache"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/version"
)

// Inspector is safe for concurrent use. An error that is the asker's to mend is an [*api.Failure].
type Inspector struct {
	Catalog *catalog.Catalog
	Cache   *cache.Cache
	Runner  *batch.Runner
	Meter   *Meter

	Storage string        // its kind
	Retain  time.Duration // how long a blob that nothing keeps may go unused
}

// Status sums up what the cache holds and does.
func (in *Inspector) Status(ctx context.Context) (api.Status, error) {
	s, _, err := in.Overview(ctx)
	return s, err
}

// Overview is Status with the hours of its last month, the earliest first.
func (in *Inspector) Overview(ctx context.Context) (api.Status, []Hour, error) {
	t, err := in.Catalog.Totals(ctx)
	if err != nil {
		return api.Status{}, nil, err
	}
	hours, err := in.Meter.month(ctx, t.Size)
	if err != nil {
		return api.Status{}, nil, err
	}
	downloads, err := in.Cache.Downloads(ctx)
	return api.Status{
		Version: version.String(), Catalog: in.Catalog.Kind(), Storage: in.Storage,
		Blobs: t.Blobs, Size: t.Size, Sources: t.Sources, Sets: t.Sets, RunningBatches: t.RunningBatches,
		FaultyBlobs: t.Faulty, DriftedURLs: t.Drifted, Repos: t.Repos, StaleIndexes: t.StaleIndexes,
		LastDay: Sum(hours[len(hours)-24:]).Usage, LastMonth: Sum(hours).Usage, Downloads: downloads,
	}, hours, err
}

// explain turns the catalog's "not found" into a failure that says what was not.
func explain(err error, format string, args ...any) error {
	if !errors.Is(err, catalog.ErrNotFound) {
		return err
	}
	return &api.Failure{Code: api.CodeNotFound, Message: fmt.Sprintf(format, args...)}
}

func invalid(message string) error {
	return &api.Failure{Code: api.CodeInvalidRequest, Message: message}
}
