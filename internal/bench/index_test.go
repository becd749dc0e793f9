//go:build linux

package bench

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
)

// indexEntry is as long and as nested as an entry of a large public repository.
const indexEntry = `  - annotations:
      category: Infrastructure
      images: |
        - name: chart%[1]d
          image: registry.example/vendor/chart%[1]d:1.%[2]d.0-debian-12-r4
        - name: exporter
          image: registry.example/vendor/exporter:0.%[2]d.1-debian-12-r9
      licenses: Apache-2.0
    apiVersion: v2
    appVersion: 1.%[2]d.0
    created: "2026-03-04T10:11:12.123456789Z"
    dependencies:
    - name: common
      repository: oci://registry.example/charts
      tags:
      - vendor-common
      version: 2.x.x
    description: Chart %[1]d installs a service that stores, indexes and serves the data
      of other services, with optional replication and metrics.
    digest: %[3]s
    home: https://vendor.example
    icon: https://vendor.example/assets/stacks/chart%[1]d/img/stack-220x234.png
    keywords:
    - database
    - cache
    maintainers:
    - name: Vendor
      url: https://vendor.example/charts
    name: chart%[1]d
    sources:
    - https://vendor.example/charts/tree/main/chart%[1]d
    urls:
    - chart%[1]d-1.%[2]d.0.tgz
    version: 1.%[2]d.0
`

// publishIndex puts a repository with an index of 27 MB at the origin's root. Only its first chart has an archive.
func (n *nginx) publishIndex() {
	archive := testenv.Chart(n.b, "chart0", "1.0.0")
	index := []byte("apiVersion: v1\nentries:\n")
	for chart := 0; len(index) < 27e6; chart++ {
		index = fmt.Appendf(index, "  chart%d:\n", chart)
		for minor := range 150 {
			d := digest.Of(archive)
			if chart+minor > 0 {
				d = digest.Of(fmt.Append(nil, chart, minor))
			}
			index = fmt.Appendf(index, indexEntry, chart, minor, d)
		}
	}
	must(n.b, os.WriteFile(filepath.Join(n.root, "index.yaml"), index, 0o600))
	must(n.b, os.WriteFile(filepath.Join(n.root, "chart0-1.0.0.tgz"), archive, 0o600))
}

// helmRepoAdd returns the time and the peak memory of `helm repo add` in a new home.
// GNU time reports the memory, since a child of this process would inherit this process's peak.
func helmRepoAdd(b *testing.B, url string) (ms, mib float64) {
	cmd := exec.CommandContext(b.Context(), testenv.Program(b, "time"), "-f", "peak %M",
		testenv.Program(b, "helm"), "repo", "add", "r", url, "--username", "u", "--password", token)
	cmd.Env = testenv.HelmEnv(b)
	var output []byte
	var err error
	if ms = milliseconds(func() { output, err = cmd.CombinedOutput() }); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	return ms, number(b, `peak (\d+)`, output) / 1024
}

// takeIn has a service fetch an index and serve it once.
func (l *larder) takeIn(repo string) {
	l.send(io.Discard, http.MethodPost, "/v1/repos/big", fmt.Appendf(nil, `{"url": %q}`, repo))
	l.send(io.Discard, http.MethodGet, "/helm/big/index.yaml", nil)
}

func BenchmarkIndex(b *testing.B) {
	n := startNginx(b)
	n.publishIndex()
	l := startLarder(b, b.TempDir())
	l.takeIn(n.origin)
	l.ensure([]api.Artifact{{Repo: n.origin, Chart: "chart0", Version: "1.0.0"}}, api.ResultFetched)
	add := func(b *testing.B, url string) func() float64 {
		return func() float64 {
			ms, _ := helmRepoAdd(b, url)
			return ms
		}
	}
	once(b, "helm-repo-add-mirror", func(b *testing.B) { compare(b, "ms", 5, add(b, l.url+"/helm/big"), add(b, n.origin)) })
	once(b, "helm-repo-add-set", func(b *testing.B) { compare(b, "ms", 3, add(b, l.url+"/v1/sets/team/helm"), add(b, n.origin)) })
	once(b, "take-in", func(b *testing.B) {
		var ourMiB, helmMiB []float64
		compare(b, "ms", 3, func() float64 {
			fresh := startLarder(b, b.TempDir())
			defer fresh.stop()
			ms := milliseconds(func() { fresh.takeIn(n.origin) })
			ourMiB = append(ourMiB, fresh.peakMiB())
			return ms
		}, func() float64 {
			ms, mib := helmRepoAdd(b, n.origin)
			helmMiB = append(helmMiB, mib)
			return ms
		})
		report(b, "MiB", ourMiB, helmMiB)
	})
}
