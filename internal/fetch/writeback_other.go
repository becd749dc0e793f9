//go:build !linux

package fetch

import "os"

// startWriteBack does nothing: only Linux can start writing a range without waiting for it.
func startWriteBack(*os.File, int64, int64) {}
