package testenv

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Origin is a vendor's server: real HTTP on loopback, counting what it is asked and what
// it sends. Paths are given unescaped and without a query; the leading slash is optional.
// Each count is up to date by the time a client has seen what it counts.
type Origin struct {
	// URL is the server's address, with no trailing slash.
	URL string

	t      testing.TB
	server *httptest.Server

	requests, downloads, bytesSent atomic.Int64

	mu       sync.Mutex
	handlers map[string]http.HandlerFunc
	gates    map[string]*gate
	asked    map[string]int
}

// NewOrigin starts an Origin that serves nothing yet, and stops when the test ends.
func NewOrigin(t testing.TB) *Origin {
	t.Helper()
	o := &Origin{
		t:        t,
		handlers: map[string]http.HandlerFunc{},
		gates:    map[string]*gate{},
		asked:    map[string]int{},
	}
	o.server = httptest.NewServer(http.HandlerFunc(o.serveHTTP))
	o.URL = o.server.URL
	t.Cleanup(o.Stop)
	return o
}

// Serve puts body at path, in place of whatever was there, and returns its URL.
// It has a strong ETag, and honours Range and If-None-Match.
func (o *Origin) Serve(path string, body []byte) (url string) {
	etag := fmt.Sprintf(`"%x"`, sha256.Sum256(body))
	return o.Handle(path, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", etag)
		http.ServeContent(w, r, path, time.Time{}, bytes.NewReader(body))
	})
}

// Handle lets h answer for path, in place of whatever was there, and returns its URL.
func (o *Origin) Handle(path string, h http.HandlerFunc) (url string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.handlers[rooted(path)] = h
	return o.URL + rooted(path)
}

// Remove makes path answer 404.
func (o *Origin) Remove(path string) { o.Handle(path, http.NotFound) }

// Requests counts all requests, whatever their answer.
func (o *Origin) Requests() int { return int(o.requests.Load()) }

// RequestsFor counts the requests for path.
func (o *Origin) RequestsFor(path string) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.asked[rooted(path)]
}

// Downloads counts the 200 and 206 replies, finished or not.
func (o *Origin) Downloads() int { return int(o.downloads.Load()) }

// BytesSent counts the bytes of all bodies.
func (o *Origin) BytesSent() int64 { return o.bytesSent.Load() }

// Stop cuts every connection and refuses new ones. It may be called again.
func (o *Origin) Stop() {
	_ = o.server.Config.Close() // Alone, the Close below would wait for a gated request.
	o.server.Close()
}

func (o *Origin) serveHTTP(w http.ResponseWriter, r *http.Request) {
	o.requests.Add(1)
	o.mu.Lock()
	o.asked[r.URL.Path]++
	handler, gate := o.handlers[r.URL.Path], o.gates[r.URL.Path]
	o.mu.Unlock()
	if handler == nil {
		handler = http.NotFound
	}
	reply := &reply{ResponseWriter: w, origin: o, gate: gate, clientGone: r.Context().Done()}
	handler(reply, r)
	reply.finish()
}

func rooted(path string) string { return "/" + strings.TrimPrefix(path, "/") }
