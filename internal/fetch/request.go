package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"sync"
	"time"
)

// get sends one request with the settings of the origin that u matches.
func (f *Fetcher) get(ctx context.Context, enter entrance, u URL, spender Spender, conditions http.Header) (*http.Response, error) {
	return f.send(ctx, enter, u, conditions, func(req *http.Request) (*http.Response, error) {
		return f.router.roundTrip(req, u, spender)
	})
}

// send makes one request and follows no redirect. It goes round http.Client, which
// carries headers from hop to hop and prints whole URLs in its errors.
//
// The host's turn lasts until the body is closed. Waiting for it is not silence.
func (f *Fetcher) send(ctx context.Context, enter entrance, u URL, header http.Header, roundTrip func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	leave, err := enter(ctx, u.host)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	finish := sync.OnceFunc(func() { cancel(nil); leave() })
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.Source(), nil)
	if err != nil {
		finish()
		return nil, &Error{Kind: Origin, Err: errors.New("the URL cannot be sent")}
	}
	req.Header.Set("Accept", "*/*")
	req.Header.Set("Accept-Encoding", "identity")
	if f.userAgent != "" {
		req.Header.Set("User-Agent", f.userAgent)
	}
	maps.Copy(req.Header, header)

	resp, err := roundTrip(req)
	if err != nil {
		finish()
		return nil, err
	}
	resp.Body = &watchedBody{body: resp.Body, silence: f.silence, cancel: cancel, finish: finish}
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
	finish  func()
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
	defer b.finish()
	return b.body.Close()
}
