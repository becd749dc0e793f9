package testenv

import (
	"bufio"
	"net"
	"net/http"
	"strconv"
	"sync"
)

// gate holds replies half-way.
type gate struct {
	arrive   func()
	released chan struct{}
}

// Gate makes requests for path send their headers and half their body, and then wait for
// release or for their client to leave. The first to get that far closes arrived.
// Release may be called more than once, and runs when the test ends.
//
// A body of unstated length stops half-way through its first write.
// A reply with no body, such as a 304, stops before its headers.
func (o *Origin) Gate(path string) (arrived <-chan struct{}, release func()) {
	first := make(chan struct{})
	g := &gate{arrive: sync.OnceFunc(func() { close(first) }), released: make(chan struct{})}
	release = sync.OnceFunc(func() { close(g.released) })
	o.t.Cleanup(release)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.gates[rooted(path)] = g
	return first, release
}

// reply counts one response for its Origin, and stops it at its gate.
type reply struct {
	http.ResponseWriter
	origin     *Origin
	gate       *gate // nil if there is none, or once it is passed
	clientGone <-chan struct{}
	started    bool
	sent       int
}

func (r *reply) WriteHeader(status int) {
	r.start(status)
	r.ResponseWriter.WriteHeader(status)
}

func (r *reply) Write(p []byte) (int, error) {
	r.start(http.StatusOK)
	if r.gate == nil {
		return r.send(p)
	}
	length, err := strconv.Atoi(r.Header().Get("Content-Length"))
	if err != nil {
		length = len(p)
	}
	untilHalf := max(length/2-r.sent, 0)
	if len(p) <= untilHalf {
		return r.send(p)
	}
	n, err := r.send(p[:untilHalf])
	if err != nil {
		return n, err
	}
	r.Flush()
	r.wait()
	rest, err := r.send(p[n:])
	return n + rest, err
}

// Flush and Hijack let a handler misbehave as it could on a bare server.
func (r *reply) Flush() {
	r.start(http.StatusOK)
	_ = http.NewResponseController(r.ResponseWriter).Flush() // The next write fails too.
}

func (r *reply) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	r.started, r.gate = true, nil
	return http.NewResponseController(r.ResponseWriter).Hijack()
}

func (r *reply) start(status int) {
	if r.started || status < http.StatusOK {
		return
	}
	r.started = true
	if status == http.StatusOK || status == http.StatusPartialContent {
		r.origin.downloads.Add(1)
	}
}

// send counts before it writes, so that no client is ever ahead of the count.
func (r *reply) send(p []byte) (int, error) {
	r.origin.bytesSent.Add(int64(len(p)))
	n, err := r.ResponseWriter.Write(p)
	r.origin.bytesSent.Add(int64(n - len(p)))
	r.sent += n
	return n, err
}

func (r *reply) wait() {
	g := r.gate
	r.gate = nil
	g.arrive()
	select {
	case <-g.released:
	case <-r.clientGone:
		panic(http.ErrAbortHandler)
	}
}

func (r *reply) finish() {
	r.start(http.StatusOK)
	if r.gate != nil {
		r.wait()
	}
}
