//go:build linux

package bench

import (
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/larder-cache/larder/api"
)

// cold compares a batch into an empty cache with a shell script that downloads, hashes and syncs the same files.
func cold(b *testing.B, rounds int, artifacts []api.Artifact, curlFlags []string, hasher ...string) {
	var names []string
	for _, a := range artifacts {
		curlFlags, names = append(curlFlags, "-O", a.URL), append(names, a.Name)
	}
	// Many small files stay until the end: ext4 is slow to reuse inodes that were just freed.
	free := func(dir string) {
		if len(artifacts) == 1 {
			must(b, os.RemoveAll(dir))
		}
	}
	compare(b, "ms", rounds, func() float64 {
		l := startLarder(b, b.TempDir())
		defer free(l.dir)
		defer l.stop()
		syscall.Sync()
		ms, _ := l.ensure(artifacts, api.ResultFetched)
		return ms
	}, func() float64 {
		dir := b.TempDir()
		defer free(dir)
		syscall.Sync()
		return milliseconds(func() {
			run(b, dir, "curl", append([]string{"--fail", "--silent", "--noproxy", "127.0.0.1"}, curlFlags...)...)
			run(b, dir, hasher[0], append(hasher[1:], names...)...)
			run(b, dir, "sync")
		})
	})
}

func BenchmarkFetch(b *testing.B) {
	once(b, "1GiB", func(b *testing.B) { cold(b, 7, startNginx(b).publish(1, 1<<30), nil, "openssl", "dgst", "-sha256") })
	once(b, "200MiB-capped", func(b *testing.B) {
		artifacts := startNginx(b).publish(1, 200<<20)
		artifacts[0].URL = strings.Replace(artifacts[0].URL, "/package", "/slow/package", 1)
		cold(b, 3, artifacts, nil, "openssl", "dgst", "-sha256")
	})
	once(b, "1000x100KiB", func(b *testing.B) {
		cold(b, 7, startNginx(b).publish(1000, 100<<10), []string{"--parallel"}, "sha256sum")
	})
}

func BenchmarkMemory6GiB(b *testing.B) {
	artifacts := startNginx(b).publish(1, 6<<30)
	for _, backend := range backends {
		once(b, backend.name, func(b *testing.B) {
			l := startLarder(b, b.TempDir(), backend.flags(b)...)
			_, batch := l.ensure(artifacts, api.ResultFetched)
			ask(b, http.MethodGet, batch.Artifacts[0].DownloadURL)
			report(b, "MiB", []float64{l.peakMiB()}, nil)
		})
	}
}
