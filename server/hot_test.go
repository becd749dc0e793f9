package server

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/larder-cache/larder/internal/testenv"
)

// serve runs Serve, which unlike the fixture's own server gathers small replies, and returns its URL.
func (f *fixture) serve() string {
	l, err := f.service.Listen(f.t.Context(), "127.0.0.1:0")
	noError(f.t, err)
	served := make(chan error)
	go func() { served <- f.service.Serve(f.t.Context(), l) }()
	f.t.Cleanup(func() { noError(f.t, <-served) })
	return "http://" + l.Addr().String()
}

func TestHotBlobsArriveWholeAtEverySize(t *testing.T) {
	f := start(t, testenv.Backend{})
	base := f.serve()
	for i, size := range []int{1, 4096, smallBody, smallBody + 1} {
		body, path := f.upload(uint64(i), size)
		before := testutil.ToFloat64(f.service.metrics.RoundTrips)
		const requests = 100
		for n := range requests {
			var r reply
			want := body
			if n%2 == 0 {
				r = f.do("GET", base+path, "")
			} else {
				r, want = f.do("GET", base+path, "", "Range", "bytes=-1"), body[size-1:]
			}
			if r.err != nil || !bytes.Equal(r.body, want) {
				t.Fatalf("request %d for %d bytes got %d, %d bytes, %v", n, size, r.status, len(r.body), r.err)
			}
		}
		if trips := testutil.ToFloat64(f.service.metrics.RoundTrips) - before; trips >= requests {
			t.Errorf("%d downloads took %v round trips to the catalog", requests, trips)
		}
	}
}

func TestDamageToAHotBlobIsFoundAndNeverSent(t *testing.T) {
	f := start(t, testenv.Backend{})
	base := f.serve()
	body, path := f.upload(1, 1000)
	for range 40 {
		f.do("GET", base+path, "")
	}
	noError(t, os.WriteFile(filepath.Join(f.config.DataDir, "blobs", string(f.objects()[0].Key)), testenv.Bytes(2, 1000), 0o600))
	eventually(t, "the damage is found", func() bool {
		if r := f.do("GET", base+path, ""); r.status == http.StatusOK && r.err == nil && !bytes.Equal(r.body, body) {
			t.Fatal("wrong bytes went out")
		}
		return f.status().FaultyBlobs == 1
	})
}

func TestSmallReplyThatCannotBeSentEndsItsConnection(t *testing.T) {
	srv := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "4")
		_ = http.NewResponseController(w).SetWriteDeadline(time.Unix(1, 0))
		if n, err := sendSmall(r.Context(), w, strings.NewReader("body")); n != 0 || err == nil {
			t.Errorf("sent %d bytes, with %v", n, err)
		}
	}))
	srv.Listener, srv.Config.ConnContext = gatheringListener{srv.Listener}, withConn
	srv.Start()
	defer srv.Close()

	// A connection left open would keep the client waiting for ever.
	resp, err := srv.Client().Get(srv.URL)
	if err == nil {
		resp.Body.Close()
		t.Errorf("got %s", resp.Status)
	}
}
