// Package filestamp tells whether a local file has changed since it was last seen, without reading it.
// It knows nothing of what the file holds.
package filestamp

import (
	"context"
	"os"
	"time"
)

// A Stamp is the state of a local file, such that no write can leave it the same.
type Stamp struct {
	Size int64
	// Settled says that the change time is old enough for any further write to move it,
	// however coarse the file system's clock. Only a settled stamp may be trusted later.
	Settled bool

	changed int64 // the inode's change time, which unlike its modification time cannot be set back
}

// Await is Of for a file that has just been written: it gives the stamp a few seconds to settle.
// The stamp is still unsettled if writes go on, or if the system keeps no change time.
func Await(ctx context.Context, f *os.File) (Stamp, error) {
	for giveUp := time.Now().Add(3 * time.Second); ; {
		s, err := Of(f)
		if err != nil || s.Settled || s.changed == 0 || time.Now().After(giveUp) {
			return s, err
		}
		select {
		case <-ctx.Done():
			return s, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}
