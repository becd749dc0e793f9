package catalog

import (
	"context"
	"time"

	"github.com/larder-cache/larder/api/digest"
)

// DriftState says how a URL has departed from the hash that a set pins for it.
type DriftState string

// The states of a pair.
const (
	Steady      DriftState = ""
	Changed     DriftState = "changed"
	Gone        DriftState = "gone"
	Unreachable DriftState = "unreachable"
)

// Drift is the outcome of asking a pinned URL what it serves now.
type Drift struct {
	Pair
	State            DriftState
	Actual           digest.Digest // if Changed
	Detail           string
	Since, CheckedAt time.Time
}

const driftColumns = `url, digest, state, actual, detail, since, checked_at`

func (d *Drift) columns() columns {
	return columns{&d.URL, hash{&d.Digest}, &d.State, hash{&d.Actual}, &d.Detail, instant{&d.Since}, instant{&d.CheckedAt}}
}

// concerns is the condition that a row of drift is about a row of entries.
const concerns = `entries.digest = drift.digest AND (pinned AND entries.url = drift.url OR chart <> '' AND drift.repo <> '' AND entries.repo = drift.repo)`

// drifted selects the rows of drift that are worth reporting.
const drifted = `drift WHERE state <> '' AND EXISTS (SELECT 1 FROM ` + currentEntries + ` WHERE ` + concerns + `)`

// DriftDue returns up to limit pinned pairs whose turn has come. A blob younger than age has only just been seen.
func (c *Catalog) DriftDue(ctx context.Context, age time.Duration, limit int) ([]Pair, error) {
	return all(ctx, c.read(), func(p *Pair) columns { return columns{&p.URL, hash{&p.Digest}} }, `
		SELECT DISTINCT entries.url, entries.digest FROM `+currentEntries+` WHERE pinned AND entries.url <> ''
			AND EXISTS (SELECT 1 FROM blobs WHERE digest = entries.digest AND created_at <= {now} - $1)
			AND NOT EXISTS (SELECT 1 FROM drift WHERE digest = entries.digest AND url = entries.url AND due_at > {now})
		LIMIT $2`, age.Milliseconds(), limit)
}

// RecordDrift notes what a pinned URL was found to do, and how long until it is to be asked again.
func (c *Catalog) RecordDrift(ctx context.Context, d Drift, next time.Duration) error {
	return recordDrift(ctx, c.write(), d, "", next)
}

// RecordChartDrift makes drifts all that is known to have drifted in a repository.
func (c *Catalog) RecordChartDrift(ctx context.Context, repoURL string, drifts []Drift) error {
	return c.transact(ctx, func(tx session) error {
		keys := make([]string, len(drifts))
		for i, d := range drifts {
			keys[i] = d.Digest.String() + SourceKey(d.URL)
			if err := recordDrift(ctx, tx, d, repoURL, 0); err != nil {
				return err
			}
		}
		return tx.exec(ctx, `DELETE FROM drift WHERE repo = $1 AND digest || url_key NOT IN (SELECT value FROM {strings}($2))`, repoURL, list(keys))
	})
}

func recordDrift(ctx context.Context, s session, d Drift, repoURL string, next time.Duration) error {
	return s.exec(ctx, `
		INSERT INTO drift (digest, url_key, url, state, actual, detail, since, checked_at, due_at, repo)
		VALUES ($1, $2, $3, $4, $5, $6, {now}, {now}, {now} + $7, $8)
		ON CONFLICT (digest, url_key) DO UPDATE SET
			since = CASE WHEN drift.state = excluded.state THEN drift.since ELSE excluded.since END,
			state = excluded.state, actual = excluded.actual, detail = excluded.detail,
			checked_at = excluded.checked_at, due_at = excluded.due_at`,
		d.Digest.String(), SourceKey(d.URL), d.URL, string(d.State), optional(d.Actual), prose(d.Detail), next.Milliseconds(), repoURL)
}

// Drifted returns up to limit of the pinned pairs that have drifted, the latest to do so first, after skipping some.
func (c *Catalog) Drifted(ctx context.Context, skip, limit int) ([]Drift, error) {
	return all(ctx, c.read(), (*Drift).columns, `
		SELECT `+driftColumns+` FROM `+drifted+`
		ORDER BY since DESC, digest, url_key LIMIT $1 OFFSET $2`, limit, skip)
}

// ClearDrift forgets the pairs that no kept revision has.
func (c *Catalog) ClearDrift(ctx context.Context) error {
	return c.write().exec(ctx, `DELETE FROM drift WHERE NOT EXISTS (SELECT 1 FROM entries WHERE `+concerns+`)`)
}
