//go:build !unix

package filestamp

import "os"

// Of returns the stamp of f. There is no change time to go by here, so it is never settled.
func Of(f *os.File) (Stamp, error) {
	info, err := f.Stat()
	if err != nil {
		return Stamp{}, err
	}
	return Stamp{Size: info.Size()}, nil
}
