package server

import (
	"context"
	"net"
	"net/http"
	"sync"

	"github.com/larder-cache/larder/api"
)

// localURL is where a service started with no flags would listen, so links made in-process lead there.
const localURL = "http://127.0.0.1:8256"

// Client returns a client with every permission that reaches the service inside this process, with no socket.
// It works until the service is closed.
func (s *Service) Client() *api.Client {
	s.localOnce.Do(func() {
		pipes := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
		srv := s.httpServer(s.handler)
		srv.BaseContext = func(net.Listener) context.Context {
			return context.WithValue(context.Background(), localKey{}, true)
		}
		go srv.Serve(pipes) //nolint:errcheck // It fails only by being closed.
		s.closers = append(s.closers, srv.Close, pipes.Close)

		transport := &http.Transport{DialContext: pipes.dial, MaxIdleConnsPerHost: hostConnections}
		s.local, _ = api.NewClient(localURL, api.WithHTTPClient(&http.Client{Transport: transport})) // The URL is a constant.
	})
	return s.local
}

// localKey marks the context of a request that came through Client.
type localKey struct{}

func isLocal(r *http.Request) bool { return r.Context().Value(localKey{}) != nil }

// pipeListener accepts the in-memory connections that its dial makes.
type pipeListener struct {
	conns     chan net.Conn
	closed    chan struct{}
	closeOnce sync.Once
}

func (l *pipeListener) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.conns <- far:
		return near, nil
	case <-l.closed:
		return nil, net.ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.closeOnce.Do(func() { close(l.closed) })
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{Name: "in-process", Net: "pipe"} }
