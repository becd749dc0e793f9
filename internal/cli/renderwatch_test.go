package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/larder-cache/larder/internal/testenv"
)

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// watching is a running "larder render --watch". Its standard output has a line for each change.
type watching struct {
	t              *testing.T
	dir            string
	stdout, stderr lockedBuffer
}

func watch(t *testing.T, dir string, flags ...string) *watching {
	testenv.Program(t, "sh") // for --exec
	w := &watching{t: t, dir: dir}
	ctx, stop := context.WithCancel(t.Context())
	status, data := make(chan int), t.TempDir()
	go func() {
		args := []string{"render", dir, "--data", data, "--watch", "--out", filepath.Join(dir, "out"), "--exec", `echo "$LARDER_CHANGED"`}
		status <- Run(ctx, append(args, flags...), &w.stdout, &w.stderr)
	}()
	t.Cleanup(func() {
		stop()
		if got := <-status; got != exitDone {
			t.Errorf("the watch ended with %d:\n%s", got, &w.stderr)
		}
	})
	return w
}

func (w *watching) write(name, text string) {
	noError(w.t, os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600))
}

// until waits for what a watch does in its own time.
func (w *watching) until(what string, happened func() bool) {
	w.t.Helper()
	began := time.Now()
	for ; !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			w.t.Fatalf("gave up waiting for %s:\n%s\n%s", what, &w.stdout, &w.stderr)
		}
	}
}

func (w *watching) has(chart, text string) bool {
	data, _ := os.ReadFile(filepath.Join(w.dir, "out", chart+".yaml"))
	return strings.Contains(string(data), text)
}

func (w *watching) changes(want ...string) {
	w.t.Helper()
	w.until(fmt.Sprintf("the changes %q", want), func() bool { return w.stdout.String() == strings.Join(want, "\n")+"\n" })
}

func (w *watching) says(text string) {
	w.t.Helper()
	w.until(text, func() bool { return strings.Contains(w.stderr.String(), text) })
}

// serveCharts publishes a repository at the top of an origin, with charts given as NAME-VERSION.
func serveCharts(t *testing.T, origin *testenv.Origin, charts ...string) {
	index := []byte("apiVersion: v1\nentries:\n")
	last := ""
	for _, chart := range charts {
		name, version, _ := strings.Cut(chart, "-")
		if name != last {
			index, last = fmt.Appendf(index, "  %s:\n", name), name
		}
		index = fmt.Appendf(index, "  - {name: %s, version: %s, urls: [%q]}\n", name, version, origin.Serve("/"+chart+".tgz", testenv.Chart(t, name, version)))
	}
	origin.Serve("/index.yaml", index)
}

func TestWatchFollowsConfigMapsAndFiles(t *testing.T) {
	t.Parallel()
	cluster, origin, dir := testenv.PrivateKubernetes(t), testenv.NewOrigin(t), t.TempDir()
	serveCharts(t, origin, "web-1.0.0", "db-1.0.0")
	configMap := func(name, values string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: default}, data: {values.yaml: %q}}\n", name, values)
	}
	cluster.Apply(t, configMap("tenant", "colour: red")+`---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: values, namespace: default},
 rules: [{apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: values, namespace: default},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: values}, subjects: [{kind: User, name: reader}]}`)
	noError(t, os.WriteFile(filepath.Join(dir, "db.yaml"), []byte("size: small"), 0o600))
	noError(t, os.WriteFile(filepath.Join(dir, "larder.yaml"), fmt.Appendf(nil, `artifacts:
  - {repo: %[1]q, chart: web, version: 1.0.0, valuesFileSources: [{name: tenant}, {name: absent, optional: true}]}
  - {repo: %[1]q, chart: db, version: 1.0.0, valuesFileSources: [{file: db.yaml}]}`, origin.URL), 0o600))

	w := watch(t, dir, "--kubeconfig", cluster.ReaderKubeconfig)
	w.changes("web db")
	asked := origin.Requests()

	cluster.Apply(t, configMap("unrelated", "colour: grey"))
	edited := time.Now()
	cluster.Apply(t, configMap("tenant", "colour: green"))
	w.changes("web db", "web")
	t.Logf("the output followed the ConfigMap %v after kubectl was started", time.Since(edited))
	w.write("db.yaml", "size: large")
	w.changes("web db", "web", "db")
	if !w.has("web", "green") || !w.has("db", "large") {
		t.Error("the outputs lack the new values")
	}

	cluster.Apply(t, configMap("tenant", "a: 1\ncolour: [broken"))
	w.says("ConfigMap default/tenant, key values.yaml")
	cluster.Delete(t, configMap("tenant", ""))
	w.says("larder.yaml:2: web: ")
	cluster.Stop()
	w.says("The last good output stays")
	if !w.has("web", "green") {
		t.Error("the last good output is gone")
	}
	cluster.Restart(t)
	cluster.Apply(t, configMap("tenant", "colour: blue"))
	w.changes("web db", "web", "db", "web")
	if !w.has("web", "blue") || origin.Requests() != asked {
		t.Errorf("the output is stale, or the origin had %d more requests", origin.Requests()-asked)
	}
}

func TestWatchLooksARangeUpAgainAndFollowsTheManifest(t *testing.T) {
	t.Parallel()
	origin, dir := testenv.NewOrigin(t), t.TempDir()
	serveCharts(t, origin, "web-1.0.0")
	manifest := fmt.Sprintf("artifacts:\n  - repo: %s\n    chart: web\n    version: '1.0'\n", origin.URL)
	noError(t, os.WriteFile(filepath.Join(dir, "larder.yaml"), []byte(manifest), 0o600))
	w := watch(t, dir, "--interval", "100ms")
	w.changes("web")
	serveCharts(t, origin, "web-1.0.0", "web-1.0.1", "web-1.1.0")
	w.changes("web", "web")
	w.write("larder.yaml", manifest+"    valeus: {}\n")
	w.says(`did you mean "values"`)
	w.write("larder.yaml", manifest+"    values: {colour: pink}\n")
	w.changes("web", "web", "web")
	if !w.has("web", "1.0.1") || !w.has("web", "pink") {
		t.Error("the output is stale")
	}
}
