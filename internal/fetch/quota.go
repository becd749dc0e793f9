package fetch

import (
	"fmt"
	"sync/atomic"

	"github.com/dustin/go-humanize"
)

// quota counts the bytes that a spool's files hold or have announced. A zero limit is none.
type quota struct{ limit, used atomic.Int64 }

// claim is one file's share of a quota.
type claim struct {
	quota *quota
	held  atomic.Int64
}

// growTo makes the claim cover size bytes. It never waits for room: two files that
// each waited for the other's bytes would wait for ever.
func (c *claim) growTo(size int64) error {
	more := size - c.held.Load()
	if more <= 0 {
		return nil
	}
	limit := c.quota.limit.Load()
	if limit > 0 && size > limit {
		return &Error{Kind: TooLarge, Err: fmt.Errorf(
			"the file is larger than the %s allowed for temporary files; raise --max-temp-size to take it", humanize.IBytes(uint64(limit)))}
	}
	for {
		used := c.quota.used.Load()
		if limit > 0 && more > limit-used {
			return &Error{Kind: Storage, Retryable: true, Err: fmt.Errorf(
				"other transfers fill the %s allowed for temporary files; try again, or raise --max-temp-size", humanize.IBytes(uint64(limit)))}
		}
		if c.quota.used.CompareAndSwap(used, used+more) {
			c.held.Add(more)
			return nil
		}
	}
}

func (c *claim) release() { c.quota.used.Add(-c.held.Swap(0)) }
