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

// KnownURLs returns up to limit URLs from which a blob might be had again: those seen to serve it, the last
// seen first, and those that a revision merely names for it.
func (c *Catalog) KnownURLs(ctx context.Context, d digest.Digest, limit int) (seen, named []string, err error) {
	seen, err = all(ctx, c.read(), scalar[string], `
		SELECT url FROM sightings JOIN sources USING (url_key) WHERE sightings.digest = $1
		ORDER BY last_seen DESC, url LIMIT $2`, d.String(), limit)
	if err != nil {
		return nil, nil, err
	}
	named, err = all(ctx, c.read(), scalar[string], `
		SELECT DISTINCT url FROM entries WHERE digest = $1 AND url <> '' AND url NOT IN (SELECT value FROM {strings}($3))
		ORDER BY url LIMIT $2`, d.String(), limit-len(seen), list(seen))
	return seen, named, err
}
