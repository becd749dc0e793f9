package store

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

// On synctest's clock, the upload and the download each take many times the
// allowed silence, and the read for the response waits through the upload.
func TestSlowTransferOutlastsTheSilenceLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 20
		near, far := net.Pipe()
		conn := watchedConn{near, maxSilence}
		trickle := func(w io.Writer) {
			for range size {
				time.Sleep(maxSilence / 2)
				if _, err := w.Write([]byte{0}); err != nil {
					t.Error(err)
					return
				}
			}
		}
		go trickle(conn)
		go func() {
			defer far.Close()
			if _, err := io.CopyN(io.Discard, far, size); err == nil {
				trickle(far)
			}
		}()
		defer conn.Close()
		if got, err := io.ReadAll(conn); err != nil || len(got) != size {
			t.Errorf("read %d bytes, %v; want %d", len(got), err, size)
		}
	})
}
