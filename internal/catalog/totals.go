package catalog

import "context"

// Totals counts what a catalog has.
type Totals struct {
	Blobs, Size, Sources, Sets, RunningBatches int64
}

// Totals counts what the catalog has now.
func (c *Catalog) Totals(ctx context.Context) (Totals, error) {
	return one(ctx, c.read(), func(t *Totals) columns {
		return columns{&t.Blobs, &t.Size, &t.Sources, &t.Sets, &t.RunningBatches}
	}, `
		SELECT count(*), CAST(coalesce(sum(size), 0) AS BIGINT),
			(SELECT count(*) FROM sources),
			(SELECT count(DISTINCT set_name) FROM revisions),
			(SELECT count(*) FROM batches WHERE status = 'running')
		FROM blobs WHERE fault = ''`)
}
