//go:build unix

package filestamp

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Of returns the stamp of f.
func Of(f *os.File) (Stamp, error) {
	var st unix.Stat_t
	if err := unix.Fstat(int(f.Fd()), &st); err != nil {
		return Stamp{}, &os.PathError{Op: "stat", Path: f.Name(), Err: err}
	}
	changed := time.Unix(st.Ctim.Unix())
	tick := 50 * time.Millisecond
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second // This file system counts in seconds.
	}
	return Stamp{Size: st.Size, Settled: time.Since(changed) > tick, changed: changed.UnixNano()}, nil
}
