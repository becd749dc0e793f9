//go:build linux

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/testenv"
)

const token = "the-benchmark-token"

// larder is `larder serve` in a process of its own, with its default settings and authentication on.
type larder struct {
	b        *testing.B
	url, dir string
	pid      int
	stop     func() // leaves the data
}

func onMinIO(b *testing.B) []string {
	return []string{"--database", testenv.DurablePostgres(b), "--storage", testenv.MinIO(b).S3URL()}
}

// backends gives the flags of each.
var backends = []struct {
	name  string
	flags func(*testing.B) []string
}{{"disk", func(*testing.B) []string { return nil }}, {"minio", onMinIO}}

func startLarder(b *testing.B, dir string, flags ...string) *larder {
	address := testenv.FreeAddress(b)
	cmd := exec.Command(os.Args[0], append([]string{
		"serve", "--listen", address, "--data", dir, "--admin-token", token, "--allow-net", "127.0.0.0/8",
	}, flags...)...)
	cmd.Env = append(os.Environ(), asLarder+"=1")
	l := &larder{b: b, url: "http://" + address, dir: dir}
	l.stop = serve(b, cmd, l.url+"/healthz")
	l.pid = cmd.Process.Pid
	return l
}

// send makes a request that must succeed, and copies the reply to w.
func (l *larder) send(w io.Writer, method, path string, body []byte) {
	req, err := http.NewRequestWithContext(l.b.Context(), method, l.url+path, bytes.NewReader(body))
	must(l.b, err)
	req.Header.Set("Authorization", "Bearer "+token)
	exchange(l.b, req, w)
}

// ensure times one batch from its first byte to the last of its reply, and checks the status of every artifact.
func (l *larder) ensure(artifacts []api.Artifact, want api.ResultStatus) (ms float64, batch api.Batch) {
	body, err := json.Marshal(api.EnsureRequest{Set: "team", Artifacts: artifacts})
	must(l.b, err)
	reply := bytes.NewBuffer(make([]byte, 0, 4*len(body)))
	ms = milliseconds(func() { l.send(reply, http.MethodPost, "/v1/ensure", body) })
	must(l.b, json.Unmarshal(reply.Bytes(), &batch))
	for i := range artifacts {
		if r := batch.Artifacts[i]; r.Status != want {
			l.b.Fatalf("%s is %s, want %s", r.Name, r.Status, want)
		}
	}
	return ms, batch
}

// peakMiB is the most memory that the service has had resident.
func (l *larder) peakMiB() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", l.pid))
	must(l.b, err)
	return number(l.b, `VmHWM:\s*(\d+) kB`, status) / 1024
}
