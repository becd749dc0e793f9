package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// newTransport speaks HTTP/1.1 only. HTTP/2 would put all of a host's downloads on one
// connection, where they share one congestion window and escape the limit on connections.
//
// Each timeout starts with its own step, so waiting for a free connection is not silence.
func newTransport(g guard, hostConnections int, silence time.Duration) *http.Transport {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Transport{
		Protocols:              &protocols,
		DialContext:            g.dialer(silence),
		TLSHandshakeTimeout:    silence,
		ResponseHeaderTimeout:  silence,
		DisableCompression:     true,
		MaxConnsPerHost:        hostConnections,
		MaxIdleConnsPerHost:    hostConnections,
		MaxIdleConns:           256,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
	}
}

// get sends one request and follows no redirect. It goes round http.Client, which
// carries headers from hop to hop and prints whole URLs in its errors.
func (f *Fetcher) get(ctx context.Context, u URL, validators Validators) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.Source(), nil)
	if err != nil {
		cancel(nil)
		return nil, &Error{Kind: Origin, Err: errors.New("the URL cannot be sent")}
	}
	req.Header.Set("Accept", "*/*")
	req.Header.Set("Accept-Encoding", "identity")
	if f.userAgent != "" {
		req.Header.Set("User-Agent", f.userAgent)
	}
	if u.HasUserInfo() {
		req.SetBasicAuth(u.username, u.password)
	}
	validators.addTo(req.Header)

	resp, err := f.transport.RoundTrip(req)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	resp.Body = &watchedBody{body: resp.Body, silence: f.silence, cancel: cancel}
	return resp, nil
}

// discard closes a response, first reading a short body so that its connection can be used again.
func discard(resp *http.Response) {
	if resp.ContentLength > 0 && resp.ContentLength <= 4<<10 {
		_, _ = io.Copy(io.Discard, resp.Body)
	}
	_ = resp.Body.Close()
}

// watchedBody fails a Read that brings nothing for too long. The clock runs only
// inside Read, so a slow disk is never blamed on the origin.
type watchedBody struct {
	body    io.ReadCloser
	silence time.Duration
	cancel  context.CancelCauseFunc
	timer   *time.Timer
}

func (b *watchedBody) Read(p []byte) (int, error) {
	if b.timer == nil {
		b.timer = time.AfterFunc(b.silence, func() {
			b.cancel(fmt.Errorf("the origin sent nothing for %s", b.silence))
		})
	} else {
		b.timer.Reset(b.silence)
	}
	defer b.timer.Stop()
	return b.body.Read(p)
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}

// meter reports the bytes read through it.
type meter struct {
	r           io.Reader
	done, total int64
	report      func(done, total int64)
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	m.done += int64(n)
	if n > 0 && m.report != nil {
		m.report(m.done, m.total)
	}
	return n, err
}
