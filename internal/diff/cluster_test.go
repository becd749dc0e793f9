package diff

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/larder-cache/larder/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// release is the chart that "helm create" writes, in a namespace of its own.
type release struct {
	t                      *testing.T
	cluster                *testenv.Cluster
	helm, chart, namespace string
}

var releaseValues = []string{"--set=ingress.enabled=true,resources.limits.cpu=0.1,podAnnotations.team=a"}

func newRelease(t *testing.T, helm string) release {
	t.Helper()
	cluster := testenv.Kubernetes(t)
	r := release{t: t, cluster: cluster, helm: helm, chart: filepath.Join(t.TempDir(), "web"), namespace: cluster.Namespace(t)}
	r.run(helm, "create", r.chart)
	return r
}

func (r release) run(program string, args ...string) string {
	r.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(r.t.Context(), program, append(args, "--namespace", r.namespace, "--kubeconfig", r.cluster.Kubeconfig)...)
	cmd.Env, cmd.Stderr = testenv.HelmEnv(r.t), &stderr
	out, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("%s %v: %v\n%s", program, args, err, &stderr)
	}
	return string(out)
}

func (r release) kubectl(args ...string) string {
	return r.run(testenv.Program(r.t, "kubectl"), args...)
}

func (r release) render(values ...string) string {
	return r.run(r.helm, slices.Concat([]string{"template", "web", r.chart, "--skip-tests"}, releaseValues, values)...)
}

// live reads the release, and files it under the namespace that parsedSide gives.
func (r release) live() Side {
	return r.side(r.kubectl("get", "deployments,services,serviceaccounts,ingresses", "-o=json", "--show-managed-fields"), true)
}

func (r release) side(manifests string, live bool) Side {
	side := parsedSide(r.t, manifests)
	for i := range side.Objects {
		side.Objects[i].Namespace, side.Objects[i].Live = "ns", live
	}
	return side
}

func (r release) install() {
	r.run(r.helm, append([]string{"install", "web", r.chart}, releaseValues...)...)
}

func (r release) apply(flags ...string) {
	file := filepath.Join(r.t.TempDir(), "web.yaml")
	if err := os.WriteFile(file, []byte(r.render()), 0o600); err != nil {
		r.t.Fatal(err)
	}
	r.kubectl(append([]string{"apply", "--validate=false", "--filename", file}, flags...)...)
}

func (r release) showsOnlyRealDifferences() {
	live, bundle := r.live(), r.side(r.render(), false)
	wantFields(r.t, Compare(live, bundle))
	wantFields(r.t, Compare(bundle, live))
	wantFields(r.t, Compare(live, r.side(r.render("--set=podAnnotations.team=null"), false)),
		"spec.template.metadata.annotations.team: a -> <nil>")

	r.kubectl("scale", "deployment/web", "--replicas=3")
	r.kubectl("label", "deployment/web", "another=manager")
	wantFields(r.t, Compare(r.live(), bundle), "spec.replicas: 3 -> 1")

	r.kubectl("patch", "deployment/web", `--patch={"spec": {"template": {"spec": {"hostPID": true}}}}`)
	wantFields(r.t, Compare(r.live(), bundle), "spec.replicas: 3 -> 1", "spec.template.spec.hostPID: true -> <nil>")
	r.kubectl("patch", "deployment/web", `--patch={"spec": {"template": {"spec": {"hostPID": null}}}}`)

	r.kubectl("set", "env", "deployment/web", "DEBUG=1")
	wantFields(r.t, Compare(r.live(), bundle), "spec.replicas: 3 -> 1",
		"spec.template.spec.containers[name=web].env[name=DEBUG]: map[name:DEBUG value:1] -> <nil>")
}

func TestAppliedChartShowsOnlyRealDifferences(t *testing.T) {
	for name, helm := range testenv.Helms(t) {
		for way, deploy := range map[string]func(release){
			"install":           release.install,
			"client-side apply": func(r release) { r.apply() },
			"server-side apply": func(r release) { r.apply("--server-side") },
		} {
			t.Run(name+" "+way, func(t *testing.T) {
				t.Parallel()
				r := newRelease(t, helm)
				deploy(r)
				r.showsOnlyRealDifferences()
			})
		}
	}
}

func TestCommonKindsShowNoDefaults(t *testing.T) {
	kinds, err := os.ReadFile("testdata/kinds.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for name, helm := range testenv.Helms(t) {
		t.Run(name, func(t *testing.T) {
			r := newRelease(t, helm)
			if err := os.WriteFile(filepath.Join(r.chart, "templates", "kinds.yaml"), kinds, 0o600); err != nil {
				t.Fatal(err)
			}
			r.install()
			r.kubectl("patch", "secret/x", `--patch={"stringData": {"extra": "by hand"}}`)
			live := r.kubectl("get", "--filename=testdata/kinds.yaml", "-o=json", "--show-managed-fields")
			wantFields(t, Compare(r.side(live, true), r.side(string(kinds), false)), "data.extra: (hidden) -> <nil>")
		})
	}
}

func TestTwoNamespacesDoNotDifferByWhatIsAllocated(t *testing.T) {
	helm := slices.Max(slices.Collect(maps.Values(testenv.Helms(t))))
	a, b := newRelease(t, helm), newRelease(t, helm)
	a.install()
	b.install()
	b.kubectl("scale", "deployment/web", "--replicas=2")
	wantFields(t, Compare(a.live(), b.live()), "spec.replicas: 1 -> 2")
}
