package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

// inTurn answers with each handler once, and then stays with the last.
func inTurn(handlers ...http.HandlerFunc) http.HandlerFunc {
	var n atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) { handlers[min(int(n.Add(1)), len(handlers))-1](w, r) }
}

func status(code int, headers ...string) http.HandlerFunc {
	return with(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }, headers...)
}

// with sets headers, given as names and values in turn.
func with(h http.HandlerFunc, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		h(w, r)
	}
}

func reset(w http.ResponseWriter, _ *http.Request) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(err)
	}
	_ = conn.(*net.TCPConn).SetLinger(0)
	_ = conn.Close()
}

func TestPassingFaultsAreRetried(t *testing.T) {
	data := []byte("data")
	for _, fault := range []http.HandlerFunc{reset, raw(""), status(408), status(425), status(429), status(500), status(503), testenv.Cut(content(data), 2, 9)} {
		f, origin := setUp(t, maxSilence)
		success(t, f, Request{URL: mustParse(t, origin.Handle("/a", inTurn(fault, fault, content(data))))}, data)
	}
}

func TestAttemptsAreCounted(t *testing.T) {
	for _, c := range []struct {
		handler  http.HandlerFunc
		cause    string
		requests int
	}{
		{status(404), "404", 1},
		{status(403), "403", 1},
		{content([]byte("other")), "other bytes", 1},
		{status(503), "tried 5 times", maxFailures},
		{status(429, "Retry-After", "61"), "wait of 1m1s", 1},
		{raw("HTTP/1.1 200 \r\nContent-Length: 9\r\n\r\nab"), "2 of 9", 1 + maxFailures},
		{testenv.Cut(content(make([]byte, 999)), 1, 999), "tried 100 times", maxAttempts},
	} {
		f, origin := setUp(t, maxSilence)
		e := failure(t, f, Request{URL: mustParse(t, origin.Handle("/a", c.handler)), Digest: digest.Of(nil)}, c.cause)
		if origin.Requests() != c.requests {
			t.Errorf("%v: %d requests, want %d", e, origin.Requests(), c.requests)
		}
	}
}

func TestRefusedConnectionIsTriedOnlyTwice(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	origin.Stop()
	if e := failure(t, f, Request{URL: mustParse(t, origin.URL+"/?key=hunter2")}, "tried 2 times"); !e.Retryable {
		t.Errorf("%v is not retryable", e)
	}
}

func TestSteadyFailureWaitsAboutTwoSeconds(t *testing.T) {
	var total time.Duration
	for r := newRetries(firstWait); ; {
		pause, err := r.next(statusError(503), false)
		if total += pause; err != nil {
			break
		}
	}
	if total < 1400*time.Millisecond || total > 2400*time.Millisecond {
		t.Errorf("the waits add up to %s", total)
	}
}

func TestRetryAfterSetsTheWait(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"7": 7 * time.Second, "Wed, 01 Jan 2020 00:00:30 GMT": 30 * time.Second,
		"Tue, 31 Dec 2019 00:00:00 GMT": 0, "-1": 0, "soon": 0,
	} {
		h := http.Header{"Retry-After": {value}, "Date": {"Wed, 01 Jan 2020 00:00:00 GMT"}}
		got, err := newRetries(1).next(responseError(&http.Response{StatusCode: http.StatusTooManyRequests, Header: h}), false)
		if err != nil || got.Round(time.Second) != want {
			t.Errorf("%s: waits %s (%v), want %s", value, got, err, want)
		}
	}
	f, origin := setUp(t, maxSilence)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := f.Fetch(ctx, Request{URL: mustParse(t, origin.Handle("/a", status(429, "Retry-After", "50")))})
	if !errors.Is(err, context.DeadlineExceeded) || origin.Requests() > 1 {
		t.Errorf("got %v after %d requests, want to be still waiting after the first", err, origin.Requests())
	}
}

func TestEveryRetryStartsFromTheURLAskedFor(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	data := testenv.Bytes(1, 1000)
	var issued, spent atomic.Int64
	cut := testenv.Cut(content(data, "ETag", `"1"`), 300, 2)
	origin.Handle("/signed", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != fmt.Sprint("sig=", spent.Add(1)) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		cut(w, r)
	})
	success(t, f, Request{URL: mustParse(t, origin.Handle("/a", func(w http.ResponseWriter, r *http.Request) {
		redirectTo(fmt.Sprint("/signed?sig=", issued.Add(1)))(w, r)
	}))}, data)
	if issued.Load() != 3 || origin.BytesSent() != 1000 {
		t.Errorf("%d links issued and %d bytes sent, want 3 and 1000", issued.Load(), origin.BytesSent())
	}
}

func TestSlowDownloadOutlastsTheSilenceLimit(t *testing.T) {
	f, origin := setUp(t, 300*time.Millisecond)
	success(t, f, Request{URL: mustParse(t, origin.Handle("/a", func(w http.ResponseWriter, _ *http.Request) {
		pace := time.Tick(30 * time.Millisecond)
		for range 20 {
			<-pace
			_, _ = io.WriteString(w, "\x00")
			_ = http.NewResponseController(w).Flush()
		}
	}))}, make([]byte, 20))
}
