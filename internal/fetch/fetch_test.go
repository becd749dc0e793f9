package fetch

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

// setUp allows one connection per host, so that a leaked one hangs the test.
func setUp(t *testing.T, silence time.Duration) (*Fetcher, *testenv.Origin) {
	t.Helper()
	f, err := newFetcher(Config{
		Spool:           openSpool(t, t.TempDir(), 4<<20),
		AllowNets:       []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")},
		HostConnections: 1,
		UserAgent:       "larder-test",
	}, silence)
	if err != nil {
		t.Fatal(err)
	}
	f.firstWait = time.Millisecond
	t.Cleanup(f.Close)
	return f, testenv.NewOrigin(t)
}

func success(t *testing.T, f *Fetcher, req Request, want []byte) Result {
	t.Helper()
	result, err := f.Fetch(t.Context(), req)
	if err != nil || result.File == nil {
		t.Fatalf("Fetch = %+v, %v; want a file", result, err)
	}
	wantFile(t, result.File, want)
	return result
}

func failure(t *testing.T, f *Fetcher, req Request, cause string) *Error {
	t.Helper()
	_, err := f.Fetch(t.Context(), req)
	e, ok := errors.AsType[*Error](err)
	if !ok || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("Fetch: %v; want an *Error that says %q and no secret", err, cause)
	}
	wantEmpty(t, f.spool)
	return e
}

// raw answers with exactly these bytes, and hangs up.
func raw(response string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			panic(err)
		}
		_, _ = io.WriteString(conn, response)
		_ = conn.Close()
	}
}

func TestPinnedDownloadIsKeptOnlyIfItMatches(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	data := testenv.Bytes(1, 2<<20)
	var done, total int64
	req := Request{URL: mustParse(t, origin.Serve("/a b.pkg", data)), Digest: digest.Of(data), Progress: func(d, t int64) { done, total = d, t }}
	if got := success(t, f, req, data); got.Filename != "a b.pkg" || done != 2<<20 || total != done || origin.BytesSent() != done {
		t.Errorf("got %+v with progress %d/%d; the origin sent %d", got, done, total, origin.BytesSent())
	}
	req.Digest = digest.Of(nil)
	if e := failure(t, f, req, "other bytes"); e.Kind != Mismatch || e.Actual != digest.Of(data) || e.Size != 2<<20 {
		t.Errorf("got %#v", e)
	}
}

func TestUnchangedFileIsNotSentAgain(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	req := Request{URL: mustParse(t, origin.Serve("/a", []byte("one")))}
	req.Validators = success(t, f, req, []byte("one")).Validators
	if got, err := f.Fetch(t.Context(), req); err != nil || got != (Result{Validators: req.Validators, Location: req.URL}) || origin.Downloads() != 1 {
		t.Fatalf("Fetch = %+v, %v after %d downloads; want a 304", got, err, origin.Downloads())
	}
	origin.Serve("/a", []byte("two"))
	success(t, f, req, []byte("two"))
}

func TestNotModifiedAboutAnotherFileIsNotBelieved(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	serve := func(body string, year int) string {
		return origin.Handle("/a", func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, "a", time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC), strings.NewReader(body))
		})
	}
	req := Request{URL: mustParse(t, serve("new", 2020))}
	req.Validators = success(t, f, req, []byte("new")).Validators
	serve("rolled back", 2019)
	success(t, f, req, []byte("rolled back"))
	if n := origin.RequestsFor("/a"); n != 3 {
		t.Errorf("%d requests, want a download, a 304 and a download", n)
	}
}

func TestOnlyTrustworthyValidatorsAreKept(t *testing.T) {
	const now, before = "Wed, 01 Jan 2020 00:00:01 GMT", "Wed, 01 Jan 2020 00:00:00 GMT"
	for _, c := range []struct {
		etag, modified string
		redirected     bool
		want           Validators
	}{
		{`"a"`, before, false, Validators{`"a"`, before}},
		{`"a"`, before, true, Validators{ETag: `"a"`}},
		{`W/"a"`, now, false, Validators{}},
		{"\"\xff\"", "yesterday", false, Validators{}},
		{strings.Repeat("a", maxETagLength+1), "Thu, 01 Jan 1970 00:00:00 GMT", false, Validators{}},
	} {
		h := http.Header{"Etag": {c.etag}, "Last-Modified": {c.modified}, "Date": {now}}
		if got := trustedValidators(h, c.redirected); got != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestAnythingButAWhole200Fails(t *testing.T) {
	for _, c := range []struct {
		response, cause string
		want            Error
	}{
		{"HTTP/1.1 404 hunter2\r\n\r\n", "404 Not Found", Error{Status: 404}},
		{"HTTP/1.1 204 \r\n\r\n", "204", Error{Status: 204}},
		{"HTTP/1.1 206 \r\n\r\nab", "206", Error{Status: 206}},
		{"HTTP/1.1 304 \r\n\r\n", "304", Error{Status: 304}},
		{"HTTP/1.1 429 \r\n\r\n", "429", Error{Status: 429, Retryable: true}},
		{"HTTP/1.1 503 \r\n\r\n", "503", Error{Status: 503, Retryable: true}},
		{"HTTP/1.1 200 \r\nContent-Length: 9\r\n\r\nab", "2 of 9 bytes", Error{Retryable: true}},
		{"HTTP/1.1 200 \r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n", "after 2 bytes", Error{Retryable: true}},
		{"HTTP/1.1 200 \r\nContent-Length: 99999999\r\n\r\n", "4.0 MiB", Error{Kind: TooLarge}},
		{"HTTP/1.1 302 \r\n\r\n", "no Location", Error{}},
		{"HTTP/1.1 302 \r\nLocation: file:///hunter2\r\n\r\n", "bad redirect", Error{}},
		{"GET /a?token=hunter2 HTTP/1.1\r\n\r\n", "malformed", Error{Retryable: true}},
		{"", "without an answer", Error{Retryable: true}},
	} {
		f, origin := setUp(t, maxSilence)
		got := *failure(t, f, Request{URL: mustParse(t, origin.Handle("/a", raw(c.response))+"?token=hunter2")}, c.cause)
		if got.Err = nil; got != c.want {
			t.Errorf("%q: got %#v, want %#v", c.response, got, c.want)
		}
	}
}

func TestBodyIsAskedForUnencoded(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	url := origin.Handle("/a.tgz", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = io.WriteString(w, r.Header.Get("Accept-Encoding")+" "+r.UserAgent())
	})
	success(t, f, Request{URL: mustParse(t, url)}, []byte("identity larder-test"))
}

func TestContentDispositionNamesTheFile(t *testing.T) {
	for header, want := range map[string]string{
		`attachment; filename="../../x"`:                      "x",
		`attachment; filename=a; filename*=UTF-8''%C3%A9.pkg`: "é.pkg",
		`attachment; filename=My App.pkg`:                     "My App.pkg",
		`filename="a.pkg"`:                                    "a.pkg",
		`attachment; filename=".."`:                           "url.pkg",
	} {
		if got := filename(http.Header{"Content-Disposition": {header}}, mustParse(t, "http://h/url.pkg")); got != want {
			t.Errorf("%s: got %q, want %q", header, got, want)
		}
	}
}

func TestSilenceEndsADownload(t *testing.T) {
	f, origin := setUp(t, 100*time.Millisecond)
	stall := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "4")
		_, _ = io.WriteString(w, "ha")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
	for url, cause := range map[string]string{
		origin.Handle("/headers", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }): "timeout",
		origin.Handle("/body", stall): "after 2 of 4 bytes: the origin sent nothing",
	} {
		if e := failure(t, f, Request{URL: mustParse(t, url)}, cause); !e.Retryable {
			t.Errorf("%v is not retryable", e)
		}
	}
}

func TestWaitingForAConnectionIsNotSilence(t *testing.T) {
	const silence = 300 * time.Millisecond
	f, origin := setUp(t, silence)
	data := testenv.Bytes(1, 1<<20)
	u := mustParse(t, origin.Serve("/a", data))
	// The first download stalls on our own side, holding the only connection,
	// until a second has waited out a deadline longer than the silence.
	var waited error
	success(t, f, Request{URL: u, Progress: func(int64, int64) {
		if waited == nil {
			ctx, cancel := context.WithTimeout(t.Context(), 2*silence)
			defer cancel()
			_, waited = f.Fetch(ctx, Request{URL: u})
		}
	}}, data)
	if _, ours := errors.AsType[*Error](waited); ours || !errors.Is(waited, context.DeadlineExceeded) || origin.Requests() != 1 {
		t.Errorf("the wait ended with %v after %d requests, want its own deadline after 1", waited, origin.Requests())
	}
}

func TestCancellingReturnsTheContextsError(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	arrived, _ := origin.Gate("/a")
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-arrived; cancel() }()
	_, err := f.Fetch(ctx, Request{URL: mustParse(t, origin.Serve("/a", testenv.Bytes(1, 2<<20)))})
	if _, ours := errors.AsType[*Error](err); ours || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wantEmpty(t, f.spool)
}
