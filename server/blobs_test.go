package server

import (
	"bytes"
	"errors"
	"mime"
	"net/http"
	"strings"
	"testing"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

// upload stores seeded bytes and returns them with their route.
func (f *fixture) upload(seed uint64, size int) (body []byte, path string) {
	f.t.Helper()
	body = testenv.Bytes(seed, size)
	if _, err := f.Upload(f.t.Context(), digest.Of(body), bytes.NewReader(body), int64(size), api.UploadOptions{}); err != nil {
		f.t.Fatal(err)
	}
	return body, "/v1/blobs/" + digest.Of(body).String()
}

func TestBlobAnswersRangesAndConditions(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f := start(t, b)
		body, path := f.upload(1, 300_000)
		etag := `"` + digest.Of(body).String() + `"`
		for _, c := range []struct {
			method  string
			headers []string
			status  int
			want    []byte
		}{
			{"GET", nil, 200, body},
			{"GET", []string{"Accept-Encoding", "gzip"}, 200, body},
			{"HEAD", nil, 200, nil},
			{"GET", []string{"Range", "bytes=100-199"}, 206, body[100:200]},
			{"GET", []string{"Range", "bytes=-10"}, 206, body[len(body)-10:]},
			{"GET", []string{"Range", "bytes=5-", "If-Range", etag}, 206, body[5:]},
			{"GET", []string{"Range", "bytes=5-", "If-Range", `"other"`}, 200, body},
			{"GET", []string{"Range", "bytes=0-1,5-6"}, 200, body},
			{"GET", []string{"Range", "items=0-1"}, 200, body},
			{"GET", []string{"Range", "bytes=-0"}, 200, body},
			{"GET", []string{"Range", "bytes=0-99999999999999999999"}, 200, body},
			{"HEAD", []string{"Range", "bytes=0-1"}, 200, nil},
			{"GET", []string{"If-Match", `"other", ` + etag}, 200, body},
			{"GET", []string{"If-None-Match", "*"}, 304, nil},
			{"GET", []string{"If-None-Match", `"*"`}, 200, body},
			{"GET", []string{"If-None-Match", etag}, 304, nil},
			{"GET", []string{"If-None-Match", `"other", W/` + etag}, 304, nil},
			{"GET", []string{"If-None-Match", `"other"`}, 200, body},
		} {
			r := f.do(c.method, path, "", c.headers...)
			if r.status != c.status || r.err != nil || !bytes.Equal(r.body, c.want) || r.header.Get("ETag") != etag {
				t.Errorf("%s %q: got %d, %d bytes, %v", c.method, c.headers, r.status, len(r.body), r.err)
			}
			if c.status == 200 && (r.header.Get("Content-Length") != "300000" || r.header.Get("Content-Encoding") != "") {
				t.Errorf("%s %q: the headers are %v", c.method, c.headers, r.header)
			}
		}
		if r := f.do("GET", path, "", "Range", "bytes=300000-"); r.status != http.StatusRequestedRangeNotSatisfiable {
			t.Errorf("a range past the end got %d", r.status)
		}
		empty, _ := f.upload(2, 0)
		f.wantBlob(empty)
	})
}

func TestBlobIsAnAttachmentWhateverItsName(t *testing.T) {
	f := start(t, testenv.Backend{})
	_, path := f.upload(1, 10)
	for segment, want := range map[string]string{"page.html": "page.html", "caf%C3%A9%20+1.pkg": "café +1.pkg", "..%2F..%2Fx.sh": "x.sh"} {
		h := f.do("GET", path+"/"+segment, "").header
		disposition, params, err := mime.ParseMediaType(h.Get("Content-Disposition"))
		if err != nil || disposition != "attachment" || params["filename"] != want ||
			h.Get("X-Content-Type-Options") != "nosniff" || h.Get("Content-Type") != "application/octet-stream" {
			t.Errorf("%s: the headers are %v", segment, h)
		}
	}
}

func TestUploadThatHashesOtherwiseIsRefused(t *testing.T) {
	testenv.EachBackend(t, func(t *testing.T, b testenv.Backend) {
		f := start(t, b, func(c *Config) { c.MaxBlobSize = 100 })
		path := "/v1/blobs/" + digest.Of([]byte("promised")).String()
		if p := decode[api.Problem](t, f.do("PUT", path, "sent"), http.StatusUnprocessableEntity); p.Code != api.CodeHashMismatch {
			t.Errorf("got %s", asJSON(p))
		}
		decode[api.Problem](t, f.do("PUT", path, strings.Repeat("x", 101)), http.StatusRequestEntityTooLarge)
		decode[api.Problem](t, f.do("GET", path, ""), http.StatusNotFound)
		decode[api.Problem](t, f.do("GET", "/v1/blobs/abc", ""), http.StatusBadRequest)
		f.upload(1, 100)
		f.upload(1, 100)
		if objects := f.objects(); len(objects) != 1 {
			t.Errorf("storage has %v, want one object", objects)
		}
	})
}

func TestClientRefusesWrongBytes(t *testing.T) {
	want := digest.Of([]byte("right"))
	liar := testenv.NewOrigin(t)
	liar.Serve("/v1/blobs/"+want.String(), []byte("wrong"))
	client, err := api.NewClient(liar.URL)
	if err != nil {
		t.Fatal(err)
	}
	_, err = client.Download(t.Context(), want, new(bytes.Buffer))
	if f, ok := errors.AsType[*api.Failure](err); !ok || f.Actual != digest.Of([]byte("wrong")) {
		t.Errorf("got %v", err)
	}
}
