package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/larder-cache/larder/api/digest"
)

// unclaimed is the condition under which a row of blobs may be condemned.
const unclaimed = `keep_until <= {now} AND NOT EXISTS (SELECT 1 FROM entries WHERE entries.digest = blobs.digest)
	AND NOT EXISTS (SELECT 1 FROM repos WHERE index_digest = blobs.digest)`

// A Candidate is a blob that nothing kept when it was read.
type Candidate struct {
	Digest digest.Digest
	Size   int64
	Unused time.Duration
}

// Candidates returns the blobs that the collector may take and that have gone unused for at least so long,
// the least recently used first. It locks nothing: Condemn decides.
func (c *Catalog) Candidates(ctx context.Context, unused time.Duration) ([]Candidate, error) {
	return all(ctx, c.read(), func(b *Candidate) columns { return columns{hash{&b.Digest}, &b.Size, span{&b.Unused}} }, `
		SELECT digest, size, {now} - used_at FROM blobs
		WHERE NOT uploaded AND used_at <= {now} - $1 AND `+unclaimed+`
		ORDER BY used_at, digest`, unused.Milliseconds())
}

// Condemn takes those of the blobs that are still past their deadline, in no kept revision and not uploaded.
// Their objects become loose. It returns the blobs taken.
func (c *Catalog) Condemn(ctx context.Context, digests []digest.Digest) (taken []Blob, err error) {
	err = c.transact(ctx, func(tx session) error {
		// A locked row is being held or put in a set, so it is not worth waiting for.
		locked, err := all(ctx, tx, func(d *digest.Digest) columns { return columns{hash{d}} }, `
			SELECT digest FROM blobs WHERE digest IN (SELECT value FROM {strings}($1)) AND NOT uploaded
			ORDER BY digest {trylock}`, list(digests))
		if err == nil {
			taken, err = condemnLocked(ctx, tx, locked)
		}
		return err
	})
	return taken, err
}

// condemnLocked must be a statement apart from the one that locked: only then does it see the revisions
// that were committed before the locks were had.
func condemnLocked(ctx context.Context, tx session, locked []digest.Digest) ([]Blob, error) {
	taken, err := all(ctx, tx, (*Blob).columns, `
		DELETE FROM blobs WHERE digest IN (SELECT value FROM {strings}($1)) AND `+unclaimed+`
		RETURNING `+blobColumns, list(locked))
	if err != nil {
		return nil, err
	}
	keys := make([]string, len(taken))
	for i, b := range taken {
		keys[i] = b.Key
	}
	return taken, tx.exec(ctx, `INSERT INTO loose_objects (object_key, lease_token) SELECT value, '' FROM {strings}($1)`, list(keys))
}

// ErrKept says that a blob is in a kept revision, is a repository's last good index, or is within its grace period.
var ErrKept = errors.New("the blob is kept")

// Remove condemns one blob, even an upload. It returns the blob's record beside ErrKept too.
func (c *Catalog) Remove(ctx context.Context, d digest.Digest) (b Blob, err error) {
	err = c.transact(ctx, func(tx session) error {
		if b, err = one(ctx, tx, (*Blob).columns, `SELECT `+blobColumns+` FROM blobs WHERE digest = $1 {lock}`, d.String()); err != nil {
			return err
		}
		taken, err := condemnLocked(ctx, tx, []digest.Digest{d})
		if err == nil && len(taken) == 0 {
			return ErrKept
		}
		return err
	})
	return b, err
}

// Keepers returns up to limit of the kept revisions that have a blob.
func (c *Catalog) Keepers(ctx context.Context, d digest.Digest, limit int) ([]Revision, error) {
	return all(ctx, c.read(), (*Revision).columns, `
		SELECT `+revisionColumns+` FROM revisions
		WHERE (set_name, revision) IN (SELECT set_name, revision FROM entries WHERE digest = $1)
		ORDER BY set_name, revision DESC LIMIT $2`, d.String(), limit)
}

// ClearLeases deletes the leases that have run out, after which their owners can commit nothing.
func (c *Catalog) ClearLeases(ctx context.Context) error {
	// A note stays for a term, since its waiters may not have read it yet.
	return c.write().exec(ctx, `DELETE FROM leases WHERE expires_at <= {now} - CASE WHEN token = '' THEN CAST($1 AS BIGINT) ELSE 0 END`,
		c.config.LeaseTerm.Milliseconds())
}

// Condemned returns up to limit keys, after the given one, of the objects that can never become a blob's.
func (c *Catalog) Condemned(ctx context.Context, after string, limit int) ([]string, error) {
	return all(ctx, c.read(), scalar[string], `
		SELECT object_key FROM loose_objects
		WHERE object_key > $1 AND lease_token NOT IN (SELECT token FROM leases WHERE token <> '')
		ORDER BY object_key LIMIT $2`, after, limit)
}

// Unknown returns those of the keys that have no row, as a blob's or as a loose object.
// Each key holds its blob's hash at the same place, which spares an index on keys.
func (c *Catalog) Unknown(ctx context.Context, keys []string) ([]string, error) {
	return all(ctx, c.read(), scalar[string], `
		SELECT value FROM {strings}($1)
		WHERE NOT EXISTS (SELECT 1 FROM blobs WHERE digest = substr(value, length('sha256/ab/') + 1, 64) AND object_key = value)
			AND NOT EXISTS (SELECT 1 FROM loose_objects WHERE object_key = value)`, list(keys))
}
