package catalog

import (
	"context"
	"math"
	"time"

	"github.com/larder-cache/larder/api/digest"
)

// BlobDetail is all that is recorded of a blob.
type BlobDetail struct {
	Blob
	CreatedAt, UsedAt, KeepUntil, CheckedAt time.Time
	InSet, IsIndex                          bool
}

// For EXISTS, Postgres may read all of entries to answer for a hundred blobs.
const blobDetailColumns = blobColumns + `, created_at, used_at, keep_until, checked_at,
	(SELECT 1 FROM entries WHERE entries.digest = blobs.digest LIMIT 1) IS NOT NULL,
	EXISTS (SELECT 1 FROM repos WHERE index_digest = blobs.digest)`

func (b *BlobDetail) columns() columns {
	return append(b.Blob.columns(), instant{&b.CreatedAt}, instant{&b.UsedAt}, instant{&b.KeepUntil}, instant{&b.CheckedAt}, &b.InSet, &b.IsIndex)
}

// BlobDetail describes a blob without holding it, or returns ErrNotFound.
func (c *Catalog) BlobDetail(ctx context.Context, d digest.Digest) (BlobDetail, error) {
	return one(ctx, c.read(), (*BlobDetail).columns, `SELECT `+blobDetailColumns+` FROM blobs WHERE digest = $1`, d.String())
}

// A Mark is the place of a row in a list that descends by a number and then by a key. The zero Mark comes before all.
type Mark struct {
	Number int64
	Key    string
}

func (m Mark) number() int64 {
	if m == (Mark{}) {
		return math.MaxInt64
	}
	return m.Number
}

// BlobQuery selects and orders blobs. The zero value is all of them, the newest first.
type BlobQuery struct {
	Largest bool // first
	Faulty  bool // only
}

// Mark returns the place of b in q's list.
func (q BlobQuery) Mark(b BlobDetail) Mark {
	if q.Largest {
		return Mark{b.Size, b.Digest.String()}
	}
	return Mark{b.CreatedAt.UnixMilli(), b.Digest.String()}
}

// BlobDetails returns up to limit blobs that come after a mark.
func (c *Catalog) BlobDetails(ctx context.Context, q BlobQuery, after Mark, limit int) ([]BlobDetail, error) {
	order, only := "created_at", ""
	if q.Largest {
		order = "size"
	}
	if q.Faulty {
		only = ` AND fault <> ''`
	}
	return all(ctx, c.read(), (*BlobDetail).columns, `
		SELECT `+blobDetailColumns+` FROM blobs WHERE (`+order+`, digest) < ($1, $2)`+only+`
		ORDER BY `+order+` DESC, digest DESC LIMIT $3`, after.number(), after.Key, limit)
}

// Sources returns up to limit sources that come after a mark, the last asked first.
func (c *Catalog) Sources(ctx context.Context, after Mark, limit int) ([]Source, error) {
	return all(ctx, c.read(), (*Source).columns, `
		SELECT `+sourceColumns+` FROM sources WHERE (checked_at, url_key) < ($1, $2)
		ORDER BY checked_at DESC, url_key DESC LIMIT $3`, after.number(), after.Key, limit)
}

// SourceURL returns the URL that has a [SourceKey], or ErrNotFound.
func (c *Catalog) SourceURL(ctx context.Context, key string) (string, error) {
	return one(ctx, c.read(), scalar[string], `SELECT url FROM sources WHERE url_key = $1`, key)
}

// BatchSummary is a batch without its request and its report.
type BatchSummary struct {
	Batch
	CreatedAt, FinishedAt time.Time
}

const batchSummaryColumns = batchHeadColumns + `, created_at, finished_at`

func (b *BatchSummary) columns() columns {
	return append(b.headColumns(), instant{&b.CreatedAt}, instant{&b.FinishedAt})
}

// BatchSummary sums up one batch, or returns ErrNotFound.
func (c *Catalog) BatchSummary(ctx context.Context, id string) (BatchSummary, error) {
	return one(ctx, c.read(), (*BatchSummary).columns, `SELECT `+batchSummaryColumns+` FROM batches WHERE id = $1`, id)
}

// Batches returns up to limit batches that come after a mark of their seq, the latest first.
func (c *Catalog) Batches(ctx context.Context, onlyFailed bool, after Mark, limit int) ([]BatchSummary, error) {
	only := ""
	if onlyFailed {
		only = ` AND status = 'failed'`
	}
	return all(ctx, c.read(), (*BatchSummary).columns, `
		SELECT `+batchSummaryColumns+` FROM batches WHERE seq < $1`+only+` ORDER BY seq DESC LIMIT $2`, after.number(), limit)
}
