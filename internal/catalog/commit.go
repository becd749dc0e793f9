package catalog

import "context"

// Reserve records that the owner of lease is about to put an object at key.
// Unless Commit follows, the object goes to the collector when the lease ends.
func (c *Catalog) Reserve(ctx context.Context, lease Lease, key string) error {
	return c.togetherOne(ctx, func(ctx context.Context, s session) error {
		return s.exec(ctx, `INSERT INTO loose_objects (object_key, lease_token) VALUES ($1, $2) ON CONFLICT DO NOTHING`, key, lease.Token)
	})
}

// Forget removes the row of a loose object that has been deleted from the store.
func (c *Catalog) Forget(ctx context.Context, key string) error {
	return c.write().exec(ctx, `DELETE FROM loose_objects WHERE object_key = $1`, key)
}

// Committed is the outcome of a Commit.
type Committed struct {
	// Filename is the name that the source first gave these bytes.
	Filename string
	// Loose, if not empty, is an object that no blob needs now: the new one if a sound blob was there
	// already, the old one if it had a fault. The caller may delete it and Forget it; else the collector will.
	Loose string
}

// Commit ends a lease, makes b live and held, and records that source served it, all at once.
// b.Key is the key of its new object, or empty if b was held already; a source with no URL records nothing.
//
// ErrLeaseLost and ErrNotFound (b is no longer held) mean that nothing was committed. After any other error it may have been.
func (c *Catalog) Commit(ctx context.Context, lease Lease, b Blob, source Source) (Committed, error) {
	var done Committed
	err := c.together(ctx, func(ctx context.Context, tx session) (err error) {
		if err := end(ctx, tx, lease); err != nil {
			return err
		}
		if done.Loose, err = c.goLive(ctx, tx, b); err != nil {
			return err
		}
		if source.URL != "" {
			done.Filename, err = recordSource(ctx, tx, source, b)
		}
		return err
	})
	return done, err
}

// goLive makes b a held blob, and returns the key of the object that is left over, if any.
func (c *Catalog) goLive(ctx context.Context, tx session, b Blob) (loose string, err error) {
	extension := c.extension().Milliseconds()
	if b.Key == "" {
		_, err := one(ctx, tx, scalar[string], `
			UPDATE blobs SET keep_until = {greatest}(keep_until, {now} + $2), used_at = {now}, uploaded = uploaded OR $3,
				filename = coalesce(nullif(filename, ''), $4)
			WHERE digest = $1 AND fault = '' RETURNING digest`, b.Digest.String(), extension, b.Uploaded, b.Filename)
		return "", err
	}
	standing, err := one(ctx, tx, (*Blob).columns, `
		INSERT INTO blobs (digest, object_key, size, filename, uploaded, created_at, used_at, keep_until, checked_at)
		VALUES ($1, $2, $3, $4, $5, {now}, {now}, {now} + $6, {now})
		ON CONFLICT (digest) DO UPDATE SET used_at = excluded.used_at, uploaded = blobs.uploaded OR excluded.uploaded,
			keep_until = {greatest}(blobs.keep_until, excluded.keep_until)
		RETURNING `+blobColumns, b.Digest.String(), b.Key, b.Size, b.Filename, b.Uploaded, extension)
	switch {
	case err != nil:
		return "", err
	case standing.Key == b.Key:
	case standing.Fault == Sound:
		return b.Key, nil
	default:
		loose = standing.Key
		err = tx.exec(ctx, `UPDATE blobs SET object_key = $2, size = $3, fault = '', checked_at = {now} WHERE digest = $1`, b.Digest.String(), b.Key, b.Size)
		if err == nil {
			err = tx.exec(ctx, `INSERT INTO loose_objects (object_key, lease_token) VALUES ($1, '')`, loose)
		}
		if err != nil {
			return "", err
		}
	}
	return loose, tx.exec(ctx, `DELETE FROM loose_objects WHERE object_key = $1`, b.Key)
}
