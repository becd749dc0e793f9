package catalog

import (
	"context"
	"time"

	"github.com/larder-cache/larder/api/digest"
)

// A Fault is what is wrong with a blob's object.
type Fault string

// A blob with a fault is not held, but keeps its row and its place in sets until it is stored again.
const (
	Sound   Fault = ""
	Lost    Fault = "lost"
	Damaged Fault = "damaged"
)

// Blob is the catalog's record of some bytes.
type Blob struct {
	Digest   digest.Digest
	Key      string // of its object in the store
	Size     int64
	Filename string
	Uploaded bool
	Fault    Fault
	// Kept is how long from the time of reading nothing may condemn the blob. It is negative past the deadline.
	Kept time.Duration

	heldUntil time.Time
}

// trustHold is the longest that a hold is relied on without asking again,
// and so how long a fault that another process finds may go unseen by those who rely on it.
const trustHold = time.Second

// StillHeld reports whether b came from a Hold so lately that its promise holds from now as well.
func (b Blob) StillHeld() bool { return time.Now().Before(b.heldUntil) }

const blobColumns = `digest, object_key, size, filename, uploaded, fault, keep_until - {now}`

func (b *Blob) columns() columns {
	return columns{hash{&b.Digest}, &b.Key, &b.Size, &b.Filename, &b.Uploaded, &b.Fault, span{&b.Kept}}
}

// A hold must leave the grace period plus a margin for its reply to travel. It writes twice that margin,
// so that a blob in steady use is written now and then rather than on every hit.
func (c *Catalog) enough() time.Duration    { return c.config.Grace + c.config.Grace/8 }
func (c *Catalog) extension() time.Duration { return c.config.Grace + c.config.Grace/4 }

// Spare returns for how long after it was read b may still be reported present without another hold.
func (c *Catalog) Spare(b Blob) time.Duration { return b.Kept - c.enough() }

// Blob returns a blob's record without holding it, or ErrNotFound.
func (c *Catalog) Blob(ctx context.Context, d digest.Digest) (Blob, error) {
	return one(ctx, c.read(), (*Blob).columns, `SELECT `+blobColumns+` FROM blobs WHERE digest = $1`, d.String())
}

// Hold returns those of the blobs that exist and have no fault, and promises that none of them is condemned
// within the grace period. It takes two round trips at most.
func (c *Catalog) Hold(ctx context.Context, digests []digest.Digest) (map[digest.Digest]Blob, error) {
	if len(digests) == 0 {
		return map[digest.Digest]Blob{}, nil
	}
	asked := time.Now()
	rows, err := all(ctx, c.read(), (*Blob).columns, `
		SELECT `+blobColumns+` FROM blobs
		WHERE digest IN (SELECT value FROM {strings}($1)) AND fault = ''`, list(digests))
	if err != nil {
		return nil, err
	}
	held := make(map[digest.Digest]Blob, len(rows))
	hold := func(b Blob) {
		b.heldUntil = asked.Add(min(c.Spare(b), trustHold))
		held[b.Digest] = b
	}
	var short []digest.Digest
	for _, b := range rows {
		if c.Spare(b) >= 0 {
			hold(b)
		} else {
			short = append(short, b.Digest)
		}
	}
	if len(short) == 0 {
		return held, nil
	}
	// The collector may be taking these right now: only the rows that the update returns are held.
	if rows, err = c.extend(ctx, c.write(), short); err != nil {
		return nil, err
	}
	for _, b := range rows {
		if b.Fault == Sound {
			hold(b)
		}
	}
	return held, nil
}

// extend locks blobs, moves their deadlines on, and returns those that exist.
// Whatever waits for locks on several blobs takes them in this order, or it would deadlock.
func (c *Catalog) extend(ctx context.Context, s session, digests []digest.Digest) ([]Blob, error) {
	return all(ctx, s, (*Blob).columns, `
		UPDATE blobs SET keep_until = {greatest}(keep_until, {now} + $2), used_at = {now}
		WHERE digest IN (
			SELECT digest FROM blobs WHERE digest IN (SELECT value FROM {strings}($1))
			ORDER BY digest {lock})
		RETURNING `+blobColumns, list(digests), c.extension().Milliseconds())
}

// RecordCheck notes what b's object was just found to be. It reports false, and notes nothing,
// if the blob has gone or been given another object since b was read.
func (c *Catalog) RecordCheck(ctx context.Context, b Blob, fault Fault) (bool, error) {
	n, err := c.write().count(ctx, `UPDATE blobs SET fault = $3, checked_at = {now} WHERE digest = $1 AND object_key = $2`,
		b.Digest.String(), b.Key, string(fault))
	return n > 0, err
}
