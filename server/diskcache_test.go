package server

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/larder-cache/larder/internal/testenv"
)

// eachCountedBucket runs a test on both drivers, with a proxy before MinIO that counts reads of blobs' objects.
func eachCountedBucket(t *testing.T, diskCacheSize int64, test func(t *testing.T, f *fixture, reads *atomic.Int64)) {
	for name, storage := range map[string]func(testenv.Bucket) string{"s3": testenv.Bucket.S3URL, "minio": testenv.Bucket.MinIOURL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bucket := testenv.MinIO(t)
			forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: bucket.Endpoint})
			var reads atomic.Int64
			proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/sha256/") {
					reads.Add(1)
				}
				forward.ServeHTTP(w, r)
			}))
			t.Cleanup(proxy.Close)
			bucket.Endpoint = proxy.Listener.Addr().String()
			test(t, start(t, testenv.Backend{Storage: storage(bucket)}, func(c *Config) { c.DiskCacheSize = diskCacheSize }), &reads)
		})
	}
}

func TestManyDownloadsCostOneObjectRead(t *testing.T) {
	eachCountedBucket(t, 0, func(t *testing.T, f *fixture, reads *atomic.Int64) {
		body, path := f.upload(1, 600_000)
		download := func(i int) {
			want, headers := body, []string(nil)
			if i%10 == 9 {
				want, headers = body[1000:2000], []string{"Range", "bytes=1000-1999"}
			}
			if got := f.do(http.MethodGet, path, "", headers...); got.err != nil || !bytes.Equal(got.body, want) {
				t.Errorf("download %d: got %d, %d bytes, %v", i, got.status, len(got.body), got.err)
			}
		}
		var hosts sync.WaitGroup
		for i := range 200 {
			hosts.Go(func() { download(i) })
		}
		hosts.Wait()
		for i := range 200 {
			download(i)
		}
		if got := reads.Load(); got != 1 {
			t.Errorf("the object was read %d times, want once", got)
		}
	})
}

func TestBlobWithNoLocalCopyComesFromTheBucket(t *testing.T) {
	for name, size := range map[string]int64{"off": -1, "too small": 999} {
		t.Run(name, func(t *testing.T) {
			eachCountedBucket(t, size, func(t *testing.T, f *fixture, reads *atomic.Int64) {
				body, _ := f.upload(1, 1000)
				for range 3 {
					f.wantBlob(body)
				}
				if got := reads.Load(); got != 3 {
					t.Errorf("three downloads read the object %d times", got)
				}
			})
		})
	}
}
