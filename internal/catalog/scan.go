package catalog

import (
	"context"
	"time"

	"github.com/larder-cache/larder/api/digest"
)

// Blobs returns up to limit blobs whose hashes sort after the given one, without holding them.
func (c *Catalog) Blobs(ctx context.Context, after digest.Digest, limit int) ([]Blob, error) {
	return all(ctx, c.read(), (*Blob).columns, `SELECT `+blobColumns+` FROM blobs WHERE digest > $1 ORDER BY digest LIMIT $2`, after.String(), limit)
}

// Unchecked returns up to limit blobs that have not been hashed for so long, the longest unchecked first.
func (c *Catalog) Unchecked(ctx context.Context, age time.Duration, limit int) ([]Blob, error) {
	return all(ctx, c.read(), (*Blob).columns, `
		SELECT `+blobColumns+` FROM blobs WHERE checked_at <= {now} - $1 ORDER BY checked_at LIMIT $2`, age.Milliseconds(), limit)
}

// KnownURLs returns up to limit URLs from which a blob might be had again: those seen to serve it,
// the last seen first, and then those that a revision names for it.
func (c *Catalog) KnownURLs(ctx context.Context, d digest.Digest, limit int) ([]string, error) {
	return all(ctx, c.read(), scalar[string], `
		SELECT url FROM (
			SELECT url, last_seen FROM sightings JOIN sources USING (url_key) WHERE sightings.digest = $1
			UNION ALL SELECT url, 0 FROM entries WHERE digest = $1 AND url <> ''
		) AS known GROUP BY url ORDER BY max(last_seen) DESC, url LIMIT $2`, d.String(), limit)
}
