package cache

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"sync/atomic"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
)

const (
	// A blob of up to hotSize bytes that is opened hotOpens times under one hold is kept in memory while that lasts.
	hotSize, hotOpens = 64 << 10, 16
	// maxHolds bounds the holds remembered, and with hotSize their memory: 32 MiB.
	maxHolds = 512
)

// A hold is a blob as it was lately held. It keeps the catalog, and for a small blob the storage,
// off the path of a download that is asked for again and again.
type hold struct {
	blob     catalog.Blob
	opens    atomic.Int64
	verified atomic.Pointer[[]byte]
}

func (c *Cache) holdLately(ctx context.Context, d digest.Digest) (*hold, error) {
	if h, ok := c.holds.GetIfPresent(d); ok && h.blob.StillHeld() {
		return h, nil
	}
	held, err := c.catalog.Hold(ctx, []digest.Digest{d})
	b, ok := held[d]
	if !ok {
		return nil, cmp.Or(err, ErrNotHeld)
	}
	h := &hold{blob: b}
	c.holds.Set(d, h)
	return h, nil
}

// openHot opens a held blob, from memory if it is hot.
func (c *Cache) openHot(ctx context.Context, h *hold, open opener) (io.ReadSeekCloser, error) {
	if data := h.verified.Load(); data != nil {
		return inMemory{bytes.NewReader(*data)}, nil
	}
	content, err := open(ctx, h.blob)
	if err != nil || h.blob.Size > hotSize || h.opens.Add(1) != hotOpens {
		return content, err
	}
	defer content.Close()
	data := make([]byte, h.blob.Size)
	if _, err := io.ReadFull(content, data); err != nil {
		return nil, err
	}
	if digest.Of(data) != h.blob.Digest {
		// A file can rot under its stamp, so opening it the usual way would send these same bytes.
		if err := c.verify(ctx, h.blob); err != nil {
			return nil, err
		}
		return c.open(ctx, h.blob)
	}
	h.verified.Store(&data)
	return inMemory{bytes.NewReader(data)}, nil
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }
