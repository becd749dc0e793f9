package store

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

// eachDriver runs f on a store of each driver that points at b.
func eachDriver(t *testing.T, b testenv.Bucket, f func(t *testing.T, s Store)) {
	t.Run("s3", func(t *testing.T) { f(t, mustOpen(t, b.S3URL())) })
	t.Run("minio", func(t *testing.T) { f(t, mustOpen(t, b.MinIOURL())) })
}

func bucketAt(server *httptest.Server) testenv.Bucket {
	return testenv.Bucket{Endpoint: server.Listener.Addr().String(), Name: "bucket"}
}

func wantUploads(t *testing.T, r *remote, key Key, want int) {
	t.Helper()
	ids, err := r.bucket.uploads(t.Context(), r.name(key))
	must(t, err)
	if len(ids) != want {
		t.Errorf("%d unfinished uploads, want %d", len(ids), want)
	}
}

func TestPrefixesKeepStoresApart(t *testing.T) {
	eachRemote(t, func(t *testing.T, rawURL string) {
		stores := map[Key]Store{}
		for _, prefix := range []string{"", "/team", "/team-b/", "/team/a%20b+c"} {
			s := mustOpen(t, strings.Replace(rawURL, "?", prefix+"?", 1))
			stores[put(t, s, []byte("x"))] = s
		}
		for key, s := range stores {
			wantObjects(t, s, map[Key]int64{key: 1})
		}
	})
}

func TestDeleteClearsAbandonedUploads(t *testing.T) {
	eachRemote(t, func(t *testing.T, rawURL string) {
		r := mustOpen(t, strings.Replace(rawURL, "?", "/prefix?", 1)).(*remote)
		key, other := NewKey(digest.Of(nil)), NewKey(digest.Of(nil))
		for _, key := range []Key{key, key, other} {
			id, err := r.bucket.startUpload(t.Context(), r.name(key))
			must(t, err)
			body, err := newPayload(strings.NewReader("part"), 0, 4)
			must(t, err)
			_, err = r.bucket.putPart(t.Context(), r.name(key), id, 1, body)
			must(t, err)
		}
		wantUploads(t, r, key, 2)
		must(t, r.Delete(t.Context(), key))
		wantUploads(t, r, key, 0)
		wantUploads(t, r, other, 1)
	})
}

// cancellingFile cancels a context when it is first read.
type cancellingFile context.CancelFunc

func (cancel cancellingFile) ReadAt(p []byte, _ int64) (int, error) {
	cancel()
	return len(p), nil
}

func TestCancelledUploadIsAborted(t *testing.T) {
	eachRemote(t, func(t *testing.T, rawURL string) {
		r, key := mustOpen(t, rawURL).(*remote), NewKey(digest.Of(nil))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if err := upload(ctx, r.bucket, r.name(key), cancellingFile(cancel), minPartSize+1); !errors.Is(err, context.Canceled) {
			t.Errorf("upload = %v, want it cancelled", err)
		}
		wantUploads(t, r, key, 0)
		wantAbsent(t, r, key)
	})
}

func TestBytesDamagedInTransitAreRefused(t *testing.T) {
	eachRemote(t, func(t *testing.T, rawURL string) {
		r, key := mustOpen(t, rawURL).(*remote), NewKey(digest.Of(nil))
		body, err := newPayload(strings.NewReader("right"), 0, 5)
		must(t, err)
		body.SectionReader = io.NewSectionReader(strings.NewReader("wrong"), 0, 5)
		if err := r.bucket.put(t.Context(), r.name(key), body); r.bucket.status(err) != http.StatusBadRequest {
			t.Errorf("put = %v, want status 400", err)
		}
		wantAbsent(t, r, key)
	})
}

func TestPartsStayWithinS3Limits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.Int64Range(1, 5<<40).Draw(t, "size")
		if part := partSize(size); part < 5<<20 || part > 5<<30 || part*10_000 < size {
			t.Fatalf("parts of %d bytes", part)
		}
	})
}

func TestOutagesAreNotMisses(t *testing.T) {
	check := func(t *testing.T, s Store) { wantOutage(t.Context(), t, s) }
	t.Run("missing bucket", func(t *testing.T) {
		b := testenv.MinIO(t)
		b.Name += "-gone"
		eachDriver(t, b, check)
	})
	t.Run("wrong secret", func(t *testing.T) {
		b := testenv.MinIO(t)
		t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
		eachDriver(t, b, check)
	})
	t.Run("proxy answers 404", func(t *testing.T) {
		server := httptest.NewServer(http.NotFoundHandler())
		defer server.Close()
		eachDriver(t, bucketAt(server), check)
	})
	t.Run("server down", func(t *testing.T) {
		server := httptest.NewServer(http.NotFoundHandler())
		server.Close()
		eachDriver(t, bucketAt(server), check)
	})
}

func TestIgnoredRangeIsAnError(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		_, _ = io.WriteString(w, "the whole object")
	}))
	defer server.Close()
	eachDriver(t, bucketAt(server), func(t *testing.T, s Store) {
		if _, err := s.Open(t.Context(), IDKey, 4); err == nil || !strings.Contains(err.Error(), "ignored the range") {
			t.Errorf("Open = %v, want the ignored range named", err)
		}
	})
}

func TestSilentServerFailsTheRead(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "start")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	transport, err := newTransport("", 200*time.Millisecond)
	must(t, err)
	response, err := (&http.Client{Transport: transport}).Get(server.URL)
	if err == nil {
		defer response.Body.Close()
		_, err = io.ReadAll(response.Body)
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("read = %v, want a timeout", err)
	}
}

func TestObjectDecidesWhetherAnUploadWasCompleted(t *testing.T) {
	const size = minPartSize + 1
	src := tempFile(t, make([]byte, size))
	for name, c := range map[string]struct {
		status int
		reply  string
		stored int // bytes; zero for no object
	}{
		"a 200 that ends in white space": {http.StatusOK, " \n ", 0},
		"an error in a 200":              {http.StatusOK, " <Error><Code>InvalidPart</Code></Error>", 0},
		"a part is left out":             {http.StatusOK, "<CompleteMultipartUploadResult><Bucket>b</Bucket></CompleteMultipartUploadResult>", size - 1},
		"an earlier try completed it":    {http.StatusNotFound, "<Error><Code>NoSuchUpload</Code></Error>", size},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				switch {
				case r.URL.Query().Has("uploads"):
					_, _ = io.WriteString(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
				case r.Method == http.MethodPut:
					w.Header().Set("ETag", `"1"`)
				case r.Method == http.MethodPost:
					w.WriteHeader(c.status)
					_, _ = io.WriteString(w, c.reply)
				case r.Method == http.MethodHead && c.stored > 0:
					w.Header().Set("Last-Modified", time.Unix(1e9, 0).UTC().Format(http.TimeFormat))
					w.Header().Set("Content-Length", strconv.Itoa(c.stored))
				default:
					w.WriteHeader(http.StatusNotFound)
				}
			}))
			defer server.Close()
			eachDriver(t, bucketAt(server), func(t *testing.T, s Store) {
				if err := s.Put(t.Context(), NewKey(digest.Of(nil)), src, size); (err == nil) != (c.stored == size) {
					t.Errorf("Put = %v, with %d of %d bytes stored", err, c.stored, size)
				}
			})
		})
	}
}

func TestListCutShortIsAnError(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<ListBucketResult><IsTruncated>true</IsTruncated><Contents><Key>sha256/a</Key></Contents></ListBucketResult>")
	}))
	defer server.Close()
	eachDriver(t, bucketAt(server), func(t *testing.T, s Store) {
		var last error
		for _, err := range s.List(t.Context()) {
			last = err
		}
		if last == nil || !strings.Contains(strings.ToLower(last.Error()), "token") {
			t.Errorf("the list ended with %v, want the missing token named", last)
		}
	})
}
