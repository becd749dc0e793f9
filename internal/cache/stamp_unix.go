//go:build unix

package cache

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

func stampOf(f *os.File) (stamp, error) {
	var st unix.Stat_t
	if err := unix.Fstat(int(f.Fd()), &st); err != nil {
		return stamp{}, &os.PathError{Op: "stat", Path: f.Name(), Err: err}
	}
	changed := time.Unix(st.Ctim.Unix())
	tick := 50 * time.Millisecond
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second // This file system counts in seconds.
	}
	return stamp{size: st.Size, changed: changed.UnixNano(), settled: time.Since(changed) > tick}, nil
}
