//go:build !unix

package cache

import "os"

// stampOf has no change time to go by here, so no stamp is settled and every read is hashed.
func stampOf(f *os.File) (stamp, error) {
	info, err := f.Stat()
	if err != nil {
		return stamp{}, err
	}
	return stamp{size: info.Size()}, nil
}
