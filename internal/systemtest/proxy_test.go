//go:build unix

package systemtest

import (
	"context"
	"io"
	"net"
	"net/url"
	"sync"
	"testing"
)

// A proxy stands on loopback between a replica and Postgres or MinIO, and fails on request.
type proxy struct {
	address string
	target  string

	mu       sync.Mutex
	up       context.Context // ends with the connections made under it
	cutAll   context.CancelFunc
	budget   int           // the bytes that may yet go to the target, if stalled is not nil
	stalled  chan struct{} // closed when they have gone
	lifetime context.Context
}

func newProxy(t *testing.T, target string) *proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	p := &proxy{address: listener.Addr().String(), target: target, lifetime: t.Context()}
	p.restore()
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(client)
		}
	}()
	return p
}

// cut closes every connection, and each new one until restore.
func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cutAll()
}

func (p *proxy) restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.up, p.cutAll = context.WithCancel(p.lifetime)
}

// stallAfter lets about n more bytes reach the target, drops the rest, and closes the channel when it begins to.
func (p *proxy) stallAfter(n int) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.budget, p.stalled = n, make(chan struct{})
	return p.stalled
}

func (p *proxy) relay(client net.Conn) {
	defer client.Close()
	p.mu.Lock()
	up := p.up
	p.mu.Unlock()
	target, err := new(net.Dialer).DialContext(up, "tcp", p.target)
	if err != nil {
		return
	}
	defer target.Close()
	go func() {
		_, _ = io.Copy(client, target) // However it ends, so does the connection.
		client.Close()
	}()
	defer context.AfterFunc(up, func() { client.Close() })()
	for buffer := make([]byte, 32<<10); ; {
		n, err := client.Read(buffer)
		if err != nil || up.Err() != nil {
			return
		}
		if p.admit(n) {
			_, _ = target.Write(buffer[:n]) // The copy above meets the same error.
		}
	}
}

func (p *proxy) admit(n int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stalled == nil {
		return true
	}
	if p.budget <= 0 {
		return false
	}
	if p.budget -= n; p.budget <= 0 {
		close(p.stalled)
	}
	return true
}

// proxyStorage returns a proxy for the cluster's MinIO, and the change that sends a replica through it.
func (c *cluster) proxyStorage(t *testing.T) (*proxy, func(*settings)) {
	p, bucket := newProxy(t, c.bucket.Endpoint), c.bucket
	bucket.Endpoint = p.address
	return p, func(s *settings) { s.Storage = c.backend.storageURL(bucket) }
}

// proxyCatalog is proxyStorage for Postgres.
func (c *cluster) proxyCatalog(t *testing.T) (*proxy, func(*settings)) {
	u, err := url.Parse(c.Database)
	check(t, err)
	p := newProxy(t, u.Host)
	u.Host = p.address
	return p, func(s *settings) { s.Database = u.String() }
}
