package cache

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/fetch"
	"github.com/larder-cache/larder/internal/store"
)

// Receive stores the bytes of r, which no origin served, as the blob b. Its Size is -1 if unknown.
// An error that is the sender's to mend is an [*api.Failure].
func (c *Cache) Receive(ctx context.Context, b catalog.Blob, r io.Reader) (catalog.Blob, error) {
	f, err := c.spool.Write(r, b.Size)
	if e, ok := errors.AsType[*fetch.Error](err); ok {
		return b, &api.Failure{Code: codes[e.Kind], Message: e.Error(), Retryable: e.Retryable}
	}
	if err != nil {
		return b, &api.Failure{Code: api.CodeInvalidRequest, Message: "the bytes did not all arrive: " + err.Error(), Retryable: true}
	}
	defer f.Close()
	if f.Digest != b.Digest {
		return b, &api.Failure{
			Code:     api.CodeHashMismatch,
			Message:  fmt.Sprintf("the bytes received hash to %s, not to %s", f.Digest, b.Digest),
			Expected: b.Digest, Actual: f.Digest, Size: f.Size,
		}
	}
	b.Size = f.Size
	return b, c.leased(ctx, func(ctx context.Context, lease catalog.Lease) error {
		_, err := c.ingest(ctx, lease, f, b, catalog.Source{})
		return err
	})
}

// leased runs commit under a lease that excludes nobody, but keeps a pending object from the collector.
// If commit succeeds, it has ended the lease.
func (c *Cache) leased(ctx context.Context, commit func(context.Context, catalog.Lease) error) error {
	lease, _, err := c.catalog.Claim(ctx, "upload:"+rand.Text())
	if err != nil {
		return err
	}
	ctx, stop := c.catalog.Keep(ctx, lease)
	defer stop()
	if err = commit(ctx, lease); err != nil {
		c.catalog.Release(ctx, lease, "")
	}
	return err
}

// ingest makes a complete, hashed file the held blob b, records its source if it has one, and ends the lease.
// It returns the file name that the source has for it.
func (c *Cache) ingest(ctx context.Context, lease catalog.Lease, f *fetch.File, b catalog.Blob, source catalog.Source) (filename string, err error) {
	standing, err := c.Stat(ctx, b.Digest)
	if err == nil && source.URL == "" {
		// The sender may now throw away the only other copy.
		err = c.verify(ctx, standing)
	}
	if err == nil {
		done, err := c.catalog.Commit(ctx, lease, b, source)
		if !errors.Is(err, catalog.ErrNotFound) {
			return done.Filename, err
		}
	} else if !errors.Is(err, ErrNotHeld) {
		return "", err
	}
	return c.ingestNew(ctx, lease, f, b, source)
}

// ingestNew is ingest for a blob that was just found not to be held, and the one way into the store.
func (c *Cache) ingestNew(ctx context.Context, lease catalog.Lease, f *fetch.File, b catalog.Blob, source catalog.Source) (filename string, err error) {
	key := store.NewKey(b.Digest)
	b.Key = string(key)
	if err := c.catalog.Reserve(ctx, lease, b.Key); err != nil {
		return "", err
	}
	c.step(ctx, "reserved", lease)
	if err := c.store.Put(ctx, key, f.File, f.Size); err != nil {
		c.discard(ctx, key)
		return "", fmt.Errorf("store the blob: %w", err)
	}
	c.step(ctx, "stored", lease)

	// A lost lease also ends ctx, and only the commit's own answer says whether the object may go.
	done, err := c.catalog.Commit(context.WithoutCancel(ctx), lease, b, source)
	if errors.Is(err, catalog.ErrLeaseLost) {
		c.discard(ctx, key)
	}
	if err != nil {
		return "", err // Any other error may have come after the commit, so the object must stay.
	}
	c.step(ctx, "committed", lease)
	c.noteConfirmed(key)
	if done.Loose != "" {
		c.discard(ctx, store.Key(done.Loose))
	}
	return done.Filename, nil
}

// discard removes an object that no blob has or ever will. If it cannot, the row stays for the collector.
func (c *Cache) discard(ctx context.Context, key store.Key) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	// An owner who was paused past its lease may find that the collector has been, and has taken the row.
	if err := errors.Join(c.catalog.Reserve(ctx, catalog.Lease{}, string(key)), c.remove(ctx, key)); err != nil {
		c.log.WarnContext(ctx, "an object is left for the collector", "key", key, "error", err)
	}
}

// remove deletes a loose object, and then its row.
func (c *Cache) remove(ctx context.Context, key store.Key) error {
	if err := c.store.Delete(ctx, key); err != nil {
		return err
	}
	return c.catalog.Forget(ctx, string(key))
}
