package testenv_test

import (
	"bytes"
	"io"
	"net/http"
	"testing"

	"github.com/larder-cache/larder/internal/testenv"
)

func TestGateHoldsTheSecondHalfUntilReleaseOrStop(t *testing.T) {
	for _, stop := range []bool{false, true} {
		origin, data := testenv.NewOrigin(t), testenv.Bytes(1, 200_000)
		arrived, release := origin.Gate("a")
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, origin.Serve("/a", data), nil)
		if err != nil {
			t.Fatal(err)
		}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		var got bytes.Buffer
		_, err = io.CopyN(&got, resp.Body, 100_000)
		<-arrived
		if err != nil || origin.BytesSent() != 100_000 || origin.Downloads() != 1 {
			t.Errorf("at the gate: %v, with %d bytes sent in %d downloads", err, origin.BytesSent(), origin.Downloads())
		}
		if stop {
			origin.Stop()
		} else {
			release()
		}
		_, err = io.Copy(&got, resp.Body)
		_ = resp.Body.Close()
		if whole := err == nil && bytes.Equal(got.Bytes(), data); whole == stop {
			t.Errorf("stopped: %t; got %d bytes, %v", stop, got.Len(), err)
		}
	}
}
