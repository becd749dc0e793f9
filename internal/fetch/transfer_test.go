package fetch

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

// content serves data, honouring Range and If-Range.
func content(data []byte, headers ...string) http.HandlerFunc {
	return with(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}, headers...)
}

func ignoring(header string, h http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { r.Header.Del(header); h(w, r) }
}

func TestLargeDownloadCutThreeTimesIsNotSentAgain(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	f.spool = openSpool(t, t.TempDir(), 0)
	data := testenv.Bytes(1, 100<<20)
	got, err := f.Fetch(t.Context(), Request{URL: mustParse(t, origin.Handle("/a", testenv.Cut(content(data, "ETag", `"1"`), 25<<20-7, 3)))})
	if err != nil {
		t.Fatal(err)
	}
	wantFile(t, got.File, data)
	t.Logf("the origin sent %d bytes in %d replies", origin.BytesSent(), origin.Requests())
	if origin.BytesSent() >= 110<<20 || origin.Requests() != 4 {
		t.Error("want under 110 MiB in 4 replies")
	}
}

func TestOnlyAFittingRangeIsResumed(t *testing.T) {
	old, data := testenv.Bytes(1, 1000), testenv.Bytes(2, 1000)
	cut := func(h http.HandlerFunc) http.HandlerFunc { return testenv.Cut(h, 400, 1) }
	tagged := content(data, "ETag", `"1"`)
	ranged := func(value string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { r.Header.Set("Range", value); tagged(w, r) }
	}
	dated := func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Unix(1e9, 0), bytes.NewReader(data))
	}
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		pinned  bool
		sent    int64
	}{
		"strong ETag":            {cut(tagged), false, 1000},
		"old date":               {cut(dated), false, 1000},
		"weak ETag":              {cut(content(data, "ETag", `W/"1"`)), false, 1400},
		"weak ETag, old date":    {cut(with(dated, "ETag", `W/"1"`)), false, 1400},
		"changed, ETag dropped":  {inTurn(cut(content(old, "ETag", `"0"`)), ignoring("If-Range", content(data))), false, 2000},
		"changed, ETag weakened": {inTurn(cut(content(old, "ETag", `"0"`)), ignoring("If-Range", content(data, "ETag", `W/"0"`))), false, 2000},
		"no validator":           {cut(content(data)), false, 1400},
		"no validator, pinned":   {cut(content(data)), true, 1000},
		"many cuts":              {testenv.Cut(tagged, 50, 99), false, 1000},
		"a 503 between":          {inTurn(cut(tagged), status(503), tagged), false, 1000},
		"ignores Range":          {cut(ignoring("Range", tagged)), false, 1400},
		"refuses Range":          {inTurn(cut(tagged), status(416), tagged), false, 1400},
		"short range":            {inTurn(cut(tagged), ranged("bytes=400-499"), tagged), false, 1000},
		"wrong start":            {inTurn(cut(tagged), ranged("bytes=300-"), tagged), false, 2100},
		"other total":            {inTurn(cut(content(old[:900], "ETag", `"1"`)), tagged), false, 2000},
		"changed":                {inTurn(cut(content(old, "ETag", `"0"`)), tagged), false, 1400},
		"changed, no If-Range":   {inTurn(cut(content(old, "ETag", `"0"`)), ignoring("If-Range", tagged)), false, 2000},
		"changed unseen, pinned": {inTurn(cut(content(old)), content(data)), true, 2000},
	} {
		t.Run(name, func(t *testing.T) {
			f, origin := setUp(t, maxSilence)
			req := Request{URL: mustParse(t, origin.Handle("/a", c.handler))}
			if c.pinned {
				req.Digest = digest.Of(data)
			}
			success(t, f, req, data)
			wantEmpty(t, f.spool)
			if origin.BytesSent() != c.sent {
				t.Errorf("the origin sent %d bytes, want %d", origin.BytesSent(), c.sent)
			}
		})
	}
}

func TestResumedMismatchIsDownloadedOnceMore(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	data := testenv.Bytes(1, 1000)
	req := Request{URL: mustParse(t, origin.Handle("/a", testenv.Cut(content(data), 400, 1))), Digest: digest.Of(nil)}
	if e := failure(t, f, req, "other bytes"); e.Actual != digest.Of(data) || origin.Requests() != 3 {
		t.Errorf("got %#v after %d requests", e, origin.Requests())
	}
}

func TestBodyEndedByClosingMustBeConfirmed(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	unframed := func(body string) http.HandlerFunc { return raw("HTTP/1.0 200 OK\r\n\r\n" + body) }
	whole := []byte("whole")
	for path, want := range map[string]struct {
		pin      digest.Digest
		requests int
	}{"/unpinned": {requests: 3}, "/pinned": {digest.Of(whole), 2}} {
		success(t, f, Request{URL: mustParse(t, origin.Handle(path, inTurn(unframed("wh"), unframed("whole")))), Digest: want.pin}, whole)
		if n := origin.RequestsFor(path); n != want.requests {
			t.Errorf("%s: %d requests, want %d", path, n, want.requests)
		}
	}
}

func TestVaryingETagGivesTheSameHashWithoutHEAD(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	req := Request{URL: mustParse(t, origin.Handle("/a", func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			t.Errorf("asked by %s", r.Method)
		}
		content([]byte("same"), "ETag", fmt.Sprintf(`"%d"`, origin.Requests()))(w, r)
	}))}
	req.Validators = success(t, f, req, []byte("same")).Validators
	if got := success(t, f, req, []byte("same")).Validators; got.ETag != `"2"` {
		t.Errorf("kept %+v", got)
	}
}

func TestWeakETagAndFreshDateAreNotKept(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	const now = "Wed, 01 Jan 2020 00:00:00 GMT"
	url := origin.Handle("/a", content(nil, "ETag", `W/"1"`, "Last-Modified", now, "Date", now))
	if got := success(t, f, Request{URL: mustParse(t, url)}, nil).Validators; got != (Validators{}) {
		t.Errorf("kept %+v", got)
	}
}

func TestOddPathsAndNamesSurviveTheWire(t *testing.T) {
	f, origin := setUp(t, maxSilence)
	origin.Handle("/a b+c/d", with(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.RequestURI)
	}, "Content-Disposition", `attachment; filename*=UTF-8''..%2F..%2F%C3%A9.pkg`))
	if got := success(t, f, Request{URL: mustParse(t, origin.URL+"/a b+c%2fd?z=%2B&a=+")}, []byte("/a%20b+c%2fd?z=%2B&a=+")); got.Filename != "é.pkg" {
		t.Errorf("the file is named %q", got.Filename)
	}
}

func checkContentRange(t *testing.T, text string) {
	t.Helper()
	r, ok := parseContentRange(text)
	if !ok {
		return
	}
	again, _ := parseContentRange(fmt.Sprintf("bytes %d-%d/%d", r.first, r.last, r.total))
	if again != r || r.first < 0 || r.first > r.last || r.last >= r.total {
		t.Fatalf("%q reads as %+v, and then as %+v", text, r, again)
	}
}

func TestAnyContentRangeLiesWithinItsFile(t *testing.T) {
	for seed := range uint64(2000) {
		n := testenv.Bytes(seed, 3)
		text := fmt.Sprintf("bytes %d-%d/%d", int8(n[0]), n[1], n[2])
		if _, ok := parseContentRange(text); ok != (n[0] < 128 && n[0] <= n[1] && n[1] < n[2]) {
			t.Fatalf("%q: accepted is %t", text, ok)
		}
		checkContentRange(t, text)
	}
}

func FuzzContentRange(f *testing.F) {
	f.Add("bytes 1-2/3")
	f.Add("bytes 0-99999999999999999999/*")
	f.Fuzz(checkContentRange)
}
