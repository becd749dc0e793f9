package catalog

import "context"

// Totals counts what a catalog has.
type Totals struct {
	Blobs, Size         int64 // without a fault
	Faulty              int64
	Sources, Sets       int64
	RunningBatches      int64 // that some process is at work on
	Drifted             int64
	Repos, StaleIndexes int64
}

// Totals counts what the catalog has now.
func (c *Catalog) Totals(ctx context.Context) (Totals, error) {
	return one(ctx, c.read(), func(t *Totals) columns {
		return columns{&t.Blobs, &t.Size, &t.Faulty, &t.Sources, &t.Sets, &t.RunningBatches, &t.Drifted, &t.Repos, &t.StaleIndexes}
	}, `
		SELECT count(*) FILTER (WHERE fault = ''),
			CAST(coalesce(sum(size) FILTER (WHERE fault = ''), 0) AS BIGINT),
			count(*) FILTER (WHERE fault <> ''),
			(SELECT count(*) FROM sources),
			(SELECT count(DISTINCT set_name) FROM revisions),
			(SELECT count(*) FROM batches WHERE status = 'running' AND `+owned+`),
			(SELECT count(*) FROM `+drifted+`),
			(SELECT count(*) FROM repos),
			(SELECT count(*) FROM repos WHERE error <> '')
		FROM blobs`)
}
