//go:build linux

package bench

import (
	"bytes"
	"strconv"
	"testing"

	"github.com/larder-cache/larder/api"
)

// load returns the requests a second that wrk gets from a URL.
func load(b *testing.B, connections int, url string) func() float64 {
	return func() float64 {
		output := run(b, "", "wrk", "--threads", "1", "--connections", strconv.Itoa(connections), "--duration", "3s", "--timeout", "10s", url)
		if bytes.Contains(output, []byte("Non-2xx")) || bytes.Contains(output, []byte("Socket errors")) {
			b.Fatalf("%s", output)
		}
		return number(b, `Requests/sec:\s*([\d.]+)`, output)
	}
}

func BenchmarkServe(b *testing.B) {
	n := startNginx(b)
	for _, c := range []struct {
		name        string
		size        int64
		connections int
	}{{"64MiB", 64 << 20, 8}, {"16KiB", 16 << 10, 32}} {
		artifacts := n.publish(1, c.size)
		for _, backend := range backends {
			once(b, c.name+"-"+backend.name, func(b *testing.B) {
				_, batch := startLarder(b, b.TempDir(), backend.flags(b)...).ensure(artifacts, api.ResultFetched)
				ours := load(b, c.connections, batch.Artifacts[0].DownloadURL)
				ours() // warms the disk cache
				compare(b, "req/s", 5, ours, load(b, c.connections, n.cached(artifacts[0])))
			})
		}
	}
}
