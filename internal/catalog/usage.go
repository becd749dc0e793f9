package catalog

import (
	"context"
	"time"
)

// Usage counts what was done in some span of time.
type Usage struct {
	Hits, Fetches, Failures               int64 // of artifacts
	FetchedBytes, SavedBytes, ServedBytes int64
}

// An Hour is the usage of all processes in one hour of the database's clock.
type Hour struct {
	Usage
	Ago         int   // 0 is the hour under way
	StoredBytes int64 // of the blobs from before the hour
}

const thisHour = `({now} / 3600000 * 3600000)`

// AddUsage adds to the hour under way.
func (c *Catalog) AddUsage(ctx context.Context, u Usage) error {
	const add = `hits = hours.hits + $1, fetches = hours.fetches + $2, failures = hours.failures + $3,
		fetched_bytes = hours.fetched_bytes + $4, saved_bytes = hours.saved_bytes + $5, served_bytes = hours.served_bytes + $6`
	args := []any{u.Hits, u.Fetches, u.Failures, u.FetchedBytes, u.SavedBytes, u.ServedBytes}
	// The update comes first, since the insert adds up every blob.
	if n, err := c.write().count(ctx, `UPDATE hours SET `+add+` WHERE began_at = `+thisHour, args...); n > 0 || err != nil {
		return err
	}
	return c.write().exec(ctx, `
		INSERT INTO hours (began_at, stored_bytes, hits, fetches, failures, fetched_bytes, saved_bytes, served_bytes)
		VALUES (`+thisHour+`, (SELECT coalesce(sum(size), 0) FROM blobs WHERE fault = '' AND created_at < `+thisHour+`), $1, $2, $3, $4, $5, $6)
		ON CONFLICT (began_at) DO UPDATE SET `+add, args...)
}

// Hours returns those of the last n hours that had any process at work, the latest first, and when the current one began.
func (c *Catalog) Hours(ctx context.Context, n int) (hours []Hour, current time.Time, err error) {
	if current, err = one(ctx, c.read(), func(t *time.Time) columns { return columns{instant{t}} }, `SELECT `+thisHour); err != nil {
		return nil, current, err
	}
	hours, err = all(ctx, c.read(), func(h *Hour) columns {
		return columns{&h.Ago, &h.StoredBytes, &h.Hits, &h.Fetches, &h.Failures, &h.FetchedBytes, &h.SavedBytes, &h.ServedBytes}
	}, `
		SELECT ($1 - began_at) / 3600000, stored_bytes, hits, fetches, failures, fetched_bytes, saved_bytes, served_bytes
		FROM hours WHERE began_at <= $1 AND began_at > $2 ORDER BY began_at DESC`,
		current.UnixMilli(), current.Add(-time.Duration(n)*time.Hour).UnixMilli())
	return hours, current, err
}

// ExpireUsage forgets the hours older than age, and the downloads of processes that have ended.
func (c *Catalog) ExpireUsage(ctx context.Context, age time.Duration) error {
	if err := c.write().exec(ctx, `DELETE FROM hours WHERE began_at < {now} - $1`, age.Milliseconds()); err != nil {
		return err
	}
	return c.write().exec(ctx, `DELETE FROM progress WHERE expires_at <= {now}`)
}
