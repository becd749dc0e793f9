package inspect

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/metrics"
)

// A Meter carries one process's counters into the catalog's hours, where they outlive it and meet the other replicas'.
type Meter struct {
	catalog *catalog.Catalog
	metrics *metrics.Metrics

	turn     *semaphore.Weighted // guards the rest
	recorded catalog.Usage
	at       time.Time // of the last recording
}

// NewMeter returns a meter of counters that start at zero.
func NewMeter(c *catalog.Catalog, m *metrics.Metrics) *Meter {
	return &Meter{catalog: c, metrics: m, turn: semaphore.NewWeighted(1), at: time.Now()}
}

func (m *Meter) counted() catalog.Usage {
	artifacts := m.metrics.Artifacts
	return catalog.Usage{
		Hits:         artifacts[api.ResultHit].Load() + artifacts[api.ResultRevalidated].Load(),
		Fetches:      artifacts[api.ResultFetched].Load(),
		Failures:     artifacts[api.ResultFailed].Load(),
		FetchedBytes: m.metrics.FetchedBytes.Load(),
		SavedBytes:   m.metrics.SavedBytes.Load(),
		ServedBytes:  m.metrics.ServedBytes.Load(),
	}
}

// idleEvery is how often a process with nothing to add writes all the same, so that each hour has its size.
const idleEvery = 10 * time.Minute

// Record adds to the catalog what has been counted since it last did.
func (m *Meter) Record(ctx context.Context) error {
	if err := m.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.turn.Release(1)
	now := m.counted()
	if now == m.recorded && time.Since(m.at) < idleEvery {
		return nil
	}
	if err := m.catalog.AddUsage(ctx, since(m.recorded, now)); err != nil {
		return err
	}
	m.recorded, m.at = now, time.Now()
	return nil
}

func since(was, now catalog.Usage) catalog.Usage {
	return catalog.Usage{
		Hits: now.Hits - was.Hits, Fetches: now.Fetches - was.Fetches, Failures: now.Failures - was.Failures,
		FetchedBytes: now.FetchedBytes - was.FetchedBytes, SavedBytes: now.SavedBytes - was.SavedBytes, ServedBytes: now.ServedBytes - was.ServedBytes,
	}
}

// An Hour is the usage in one hour, or in several, and the size of the cache at its end.
type Hour struct {
	api.Usage
	Size int64
}

// Month is how long hours are kept.
const Month = 30 * 24 * time.Hour

// recordingPatience is how long a reader waits for a recording under way, before doing without its counts.
const recordingPatience = 2 * time.Second

// month returns every hour of the last month, the earliest first, with what this process has yet to record.
// It writes nothing: a catalog that is full or locked is when an operator most needs an answer.
func (m *Meter) month(ctx context.Context, sizeNow int64) ([]Hour, error) {
	var unrecorded catalog.Usage
	brief, cancel := context.WithTimeout(ctx, recordingPatience)
	defer cancel()
	if m.turn.Acquire(brief, 1) == nil {
		defer m.turn.Release(1)
		unrecorded = since(m.recorded, m.counted())
	}
	hours := make([]Hour, Month/time.Hour)
	rows, current, err := m.catalog.Hours(ctx, len(hours))
	if err != nil {
		return nil, err
	}
	// A row has the size as its hour began, and nothing ran in the hours without one. So sizes carry backwards.
	size := sizeNow
	for ago := range hours {
		var row catalog.Hour
		h := &hours[len(hours)-1-ago]
		h.Size = size
		if len(rows) > 0 && rows[0].Ago == ago {
			row, rows, size = rows[0], rows[1:], rows[0].StoredBytes
		}
		h.Usage = showUsage(row.Usage, current.Add(-time.Duration(ago)*time.Hour))
	}
	last := &hours[len(hours)-1]
	*last = Sum([]Hour{*last, {showUsage(unrecorded, current), sizeNow}})
	return hours, nil
}

func showUsage(u catalog.Usage, since time.Time) api.Usage {
	return api.Usage{
		Since: since, Hits: u.Hits, Fetches: u.Fetches, Failures: u.Failures,
		FetchedBytes: u.FetchedBytes, SavedBytes: u.SavedBytes, ServedBytes: u.ServedBytes,
	}
}

// Sum joins one or more hours that follow each other.
func Sum(hours []Hour) Hour {
	sum := hours[0]
	for _, h := range hours[1:] {
		sum.Hits += h.Hits
		sum.Fetches += h.Fetches
		sum.Failures += h.Failures
		sum.FetchedBytes += h.FetchedBytes
		sum.SavedBytes += h.SavedBytes
		sum.ServedBytes += h.ServedBytes
		sum.Size = h.Size
	}
	return sum
}
