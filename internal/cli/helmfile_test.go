//go:build unix

package cli

import (
	"bufio"
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/testenv"
	"github.com/larder-cache/larder/server"
)

// A helmfileUser has a folder, a helm home, and an origin with the repositories /web and /db, of one chart each.
type helmfileUser struct {
	t      *testing.T
	dir    string
	env    []string
	origin *testenv.Origin
}

func newHelmfileUser(t *testing.T, helm string) *helmfileUser {
	testenv.Program(t, "helmfile")
	u := &helmfileUser{t: t, dir: t.TempDir(), origin: testenv.NewOrigin(t)}
	u.env = append(testenv.HelmEnv(t), "HELMFILE_HELM_BINARY="+helm, "LARDER_DATA="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
	for _, name := range []string{"web", "db"} {
		for path, body := range chartRepository(t, name) {
			u.origin.Serve(path, body)
		}
	}
	return u
}

func chartRepository(t *testing.T, name string) map[string][]byte {
	chart := testenv.Chart(t, name, "1.0.0")
	return map[string][]byte{
		name + "/" + name + "-1.0.0.tgz": chart,
		name + "/index.yaml": fmt.Appendf(nil, "apiVersion: v1\nentries:\n  %[1]s:\n  - {apiVersion: v2, name: %[1]s, version: 1.0.0, digest: %[2]q, urls: [%[1]s-1.0.0.tgz]}\n",
			name, digest.Of(chart)),
	}
}

func eachHelm(t *testing.T, f func(*testing.T, *helmfileUser)) {
	for name, helm := range testenv.Helms(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f(t, newHelmfileUser(t, helm))
		})
	}
}

func (u *helmfileUser) write(name, text string) {
	path := filepath.Join(u.dir, name)
	noError(u.t, os.MkdirAll(filepath.Dir(path), 0o700))
	noError(u.t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "ORIGIN", u.origin.URL)), 0o600))
}

func (u *helmfileUser) getenv(name string) (value string) {
	for _, setting := range u.env {
		if v, ok := strings.CutPrefix(setting, name+"="); ok {
			value = v
		}
	}
	return value
}

func (u *helmfileUser) command(line string) *exec.Cmd {
	words := strings.Fields(line)
	cmd := exec.CommandContext(u.t.Context(), words[0], words[1:]...)
	cmd.Dir, cmd.Env = u.dir, u.env
	return cmd
}

func (u *helmfileUser) run(status int, line string) (stdout, stderr string) {
	u.t.Helper()
	var out, complaints bytes.Buffer
	cmd := u.command(line)
	cmd.Stdout, cmd.Stderr = &out, &complaints
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		u.t.Fatalf("%s: %v, want status %d\n%s%s", line, err, status, &out, &complaints)
	}
	return out.String(), complaints.String()
}

// requests returns how often the origin has been asked for an index and for a chart, and how many bodies it has sent.
func (u *helmfileUser) requests() [3]int {
	o := u.origin
	return [3]int{o.RequestsFor("web/index.yaml") + o.RequestsFor("db/index.yaml"), o.RequestsFor("web/web-1.0.0.tgz") + o.RequestsFor("db/db-1.0.0.tgz"), o.Downloads()}
}

func (u *helmfileUser) wantRequests(after string, want [3]int) {
	u.t.Helper()
	if got := u.requests(); got != want {
		u.t.Errorf("after %s, index requests, chart requests and downloads are %v, want %v", after, got, want)
	}
}

const threeAliases = `repositories:
- {name: web, url: ORIGIN/web}
- {name: web-too, url: ORIGIN/web/}
- {name: db, url: ORIGIN/db}
`

func TestTwentyHelmfilesCostTheOriginFourRequests(t *testing.T) {
	t.Parallel()
	eachHelm(t, func(t *testing.T, u *helmfileUser) {
		u.write("helmfile.yaml", "helmfiles: [apps/*.yaml]\n")
		for i := range 20 {
			u.write(fmt.Sprintf("apps/%02d.yaml", i), fmt.Sprintf("%sreleases:\n- {name: w%d, chart: %s/web, version: 1.0.0}\n- {name: d%[2]d, chart: db/db, version: ~1.0}\n",
				threeAliases, i, []string{"web", "web-too"}[i%2]))
		}
		u.run(0, "larder helmfile deps")
		u.wantRequests("deps", [3]int{2, 2, 4})
		if lock := contents(t, u.dir)["apps/07.lock"]; !strings.Contains(lock, "repository: "+u.origin.URL+"/db\n") {
			t.Errorf("the lock file lacks the origin's URL:\n%s", lock)
		}
		cached, _ := u.run(0, "larder helmfile template --sequential-helmfiles --concurrency=1")
		u.wantRequests("a second run", [3]int{4, 2, 4})
		for name := range contents(t, u.getenv("HOME")) {
			t.Errorf("%s was written in the user's home", name)
		}
		plain, _ := u.run(0, "helmfile template --sequential-helmfiles --concurrency=1")
		if diff := cmp.Diff(plain, cached); diff != "" || strings.Count(cached, "kind: ConfigMap") != 40 {
			t.Errorf("template printed:\n%s\n%s", cached, diff)
		}
	})
}

func TestHelmfileSyncsThroughAServerWithTheOriginDown(t *testing.T) {
	t.Parallel()
	eachHelm(t, func(t *testing.T, u *helmfileUser) {
		kubectl, cluster, namespace := testenv.Program(t, "kubectl"), testenv.Kubernetes(t), filepath.Base(t.Name())
		service, err := server.Open(t.Context(), server.Config{
			DataDir: t.TempDir(), AdminToken: "admin", Logger: slog.New(slog.DiscardHandler), AllowNets: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")},
		})
		noError(t, err)
		defer service.Close()
		listener := httptest.NewServer(service.Handler())
		defer listener.Close()
		larder := "larder --server " + listener.URL + " --token=admin "

		u.env = append(u.env, "KUBECONFIG="+cluster.Kubeconfig)
		u.write("state.yaml", "repositories: [{name: web, url: ORIGIN/web}]\nreleases: [{name: a, chart: web/web, version: 1.0.0}, {name: b, chart: ./local}]\n")
		u.write("local/Chart.yaml", "apiVersion: v2\nname: local\nversion: 0.1.0\ndependencies: [{name: db, version: 1.0.0, repository: ORIGIN/db}]\n")
		u.run(0, larder+"ensure state.yaml --set apps")
		u.wantRequests("ensure", [3]int{2, 2, 4})
		u.origin.Stop()
		u.run(0, larder+"helmfile -f state.yaml -n "+namespace+" sync")
		if got, _ := u.run(0, kubectl+" get configmaps -o name -n "+namespace); got != "configmap/a-web\nconfigmap/b-db\n" {
			t.Errorf("the cluster has:\n%s", got)
		}
	})
}

func TestPrivateAndUsersOwnRepositoriesWorkDirectly(t *testing.T) {
	t.Parallel()
	eachHelm(t, func(t *testing.T, u *helmfileUser) {
		for path, body := range chartRepository(t, "private") {
			u.origin.Handle(path, func(w http.ResponseWriter, r *http.Request) {
				if _, password, _ := r.BasicAuth(); password != "hunter2" {
					http.Error(w, "who?", http.StatusUnauthorized)
					return
				}
				_, _ = w.Write(body)
			})
		}
		u.run(0, u.getenv("HELMFILE_HELM_BINARY")+" repo add mine "+u.origin.URL+"/db")
		plugin := filepath.Join(u.getenv("HELM_DATA_HOME"), "plugins", "mine")
		noError(t, os.MkdirAll(plugin, 0o700))
		noError(t, os.WriteFile(filepath.Join(plugin, "plugin.yaml"), []byte("name: mine\nversion: 1.0.0\ncommand: echo\n"), 0o600))
		before := contents(t, u.getenv("HOME"))
		u.write("helmfile.yaml.gotmpl", `repositories:
- {name: web, url: ORIGIN/web}
- {name: private, url: ORIGIN/private, username: ci, password: {{ print "hunter" 2 }} }
releases: [{name: a, chart: web/web}, {name: b, chart: private/private}, {name: c, chart: mine/db}]
hooks: [{events: [prepare], command: {{ env "HELMFILE_HELM_BINARY" }}, args: [mine]}]
`)
		stdout, stderr := u.run(0, "larder helmfile template")
		if strings.Count(stdout, "kind: ConfigMap") != 3 || !strings.Contains(stderr, "/private: used directly") || strings.Contains(stderr, "hunter2") {
			t.Errorf("got:\n%s%s", stdout, stderr)
		}
		if diff := cmp.Diff(before, contents(t, u.getenv("HOME"))); diff != "" {
			t.Errorf("the user's home changed:\n%s", diff)
		}
	})
}

func TestRegistryIsEnsuredButUsedDirectlyByHelmfile(t *testing.T) {
	t.Parallel()
	u, registry := newHelmfileUser(t, testenv.Program(t, "helm")), testenv.NewRegistry(t)
	registry.Push(t, "charts/api", "1.0.0", testenv.Chart(t, "api", "1.0.0"), nil)
	u.write("helmfile.yaml", "repositories: [{name: r, url: '"+registry.Host+"/charts', oci: true}]\n"+
		"releases: [{name: a, chart: r/api, version: 1.0.0}, {name: b, chart: r/api, version: 1.x}]\n")
	if stdout, _ := u.run(0, "larder ensure --json"); !strings.Contains(stdout, `"fetched"`) || !strings.Contains(stdout, `"reason": "its version, 1.x, is a range`) {
		t.Errorf("ensure printed:\n%s", stdout)
	}
	stdout, stderr := u.run(0, "larder helmfile --oci-plain-http -l name=a template")
	if !strings.Contains(stdout, "name: a-api") || !strings.Contains(stderr, "/charts: used directly") {
		t.Errorf("got:\n%s%s", stdout, stderr)
	}
}

func TestHelmfileFailsForATamperedChartAndPassesOnItsStatus(t *testing.T) {
	t.Parallel()
	u := newHelmfileUser(t, testenv.Program(t, "helm"))
	u.origin.Serve("web/web-1.0.0.tgz", testenv.Chart(t, "web", "1.0.0", "values.yaml", "tampered: true\n"))
	u.write("helmfile.yaml", threeAliases+"releases: [{name: a, chart: web/web, version: 1.0.0}]\n")
	if _, stderr := u.run(1, "larder helmfile template"); !strings.Contains(stderr, digest.Of(testenv.Chart(t, "web", "1.0.0")).String()) {
		t.Errorf("the expected hash is not in:\n%s", stderr)
	}
	u.run(3, "larder helmfile -l name=none template")
}

func TestHelmfileGetsSignals(t *testing.T) {
	t.Parallel()
	u := newHelmfileUser(t, testenv.Program(t, "helm"))
	u.write("helmfile.yaml", threeAliases)
	u.write("bin/helmfile", "#!/bin/sh\ntrap 'exit 42' TERM\necho \"$HELM_REPOSITORY_CACHE\"\nwhile :; do sleep 0.05; done\n")
	noError(t, os.Chmod(filepath.Join(u.dir, "bin/helmfile"), 0o700))
	u.env = append(u.env, "PATH="+filepath.Join(u.dir, "bin")+":"+os.Getenv("PATH"))
	cmd := u.command("larder helmfile sync")
	output, err := cmd.StdoutPipe()
	noError(t, err)
	noError(t, cmd.Start())
	home, err := bufio.NewReader(output).ReadString('\n')
	noError(t, err)
	noError(t, cmd.Process.Signal(syscall.SIGTERM))
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 42 {
		t.Errorf("got %v, want the status of helmfile's handler", err)
	}
	if _, err := os.Stat(strings.TrimSpace(home)); !os.IsNotExist(err) {
		t.Errorf("the temporary helm home is left: %v", err)
	}
}

func TestHelmfileCommandLine(t *testing.T) {
	t.Parallel()
	call, err := parseHelmfileCall(strings.Fields("-fstate.yaml -q --debug deps -e sync --concurrency 2 --args=--verify -b helm3"))
	noError(t, err)
	got := slices.Concat([]string{call.file, call.command, call.helm}, call.stateFlags, call.routedArgs()[len(call.args):])
	want := []string{"state.yaml", "deps", "helm3", "--environment=sync", "--helm-binary=helm3", "--skip-repos", "--args=--verify --skip-refresh"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
