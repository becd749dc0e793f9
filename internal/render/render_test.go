package render

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/larder-cache/larder/internal/testenv"
)

var webRelease = Release{Name: "web", Namespace: "shop", KubeVersion: "1.33.0"}

func chartYAML(name, more string) string {
	return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n" + more
}

func umbrellaChart(t *testing.T) []byte {
	t.Helper()
	const dump = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Chart.Name }}}\ndata: {values: {{ toJson .Values | quote }}}\n"
	files := []string{
		"Chart.yaml", chartYAML("app", `kubeVersion: ">=1.30.0"
dependencies:
- {name: db, version: 1.0.0, alias: primary, import-values: [{child: conn, parent: imported}]}
- {name: db, version: 1.0.0, alias: replica, condition: replica.enabled}
- {name: queue, version: 1.0.0, tags: [extras]}
`),
		"values.yaml", "drop: me\nlist: [default]\nglobal: {zone: a}\n",
		"crds/app.yaml", "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: apps}\n",
		"templates/NOTES.txt", "Thank you.",
		"templates/hook.yaml", "apiVersion: batch/v1\nkind: Job\nmetadata: {name: migrate, annotations: {helm.sh/hook: pre-install}}\n",
		"templates/ns.yaml", `apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Release.Namespace }}
  labels: {kube: {{ .Capabilities.KubeVersion.Version }}, found: "{{ lookup "v1" "Pod" "" "" | len }}", dns: "{{ getHostByName "localhost" }}"}
`,
	}
	for _, sub := range []string{"db", "queue", "unlisted"} {
		dir := "charts/" + sub + "/"
		files = append(files, dir+"Chart.yaml", chartYAML(sub, ""), dir+"values.yaml", "conn: {port: 5432}\n", dir+"templates/dump.yaml", dump,
			dir+"crds/crd.yaml", "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: "+sub+"}\n")
	}
	return testenv.Chart(t, "app", "1.0.0", files...)
}

func decodeObjects(t *testing.T, manifests []byte) (objects []map[string]any) {
	t.Helper()
	for dec := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifests)); ; {
		var object map[string]any
		if err := dec.Decode(&object); errors.Is(err, io.EOF) {
			return objects
		} else if err != nil {
			t.Fatal(err)
		}
		if object != nil {
			objects = append(objects, object)
		}
	}
}

func TestObjectsEqualThoseOfHelmTemplate(t *testing.T) {
	for name, program := range testenv.Helms(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, env := t.TempDir(), testenv.HelmEnv(t)
			helm := func(args ...string) []byte {
				var stderr bytes.Buffer
				cmd := exec.CommandContext(t.Context(), program, args...)
				cmd.Dir, cmd.Env, cmd.Stderr = dir, env, &stderr
				out, err := cmd.Output()
				if err != nil {
					t.Fatalf("helm %v: %v\n%s", args, err, &stderr)
				}
				return out
			}
			write := func(name string, data []byte) string {
				if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
					t.Fatal(err)
				}
				return name
			}
			helm("create", "starter")
			helm("package", "starter")
			write("app.tgz", umbrellaChart(t))
			for file, texts := range map[string][]string{
				"starter-0.1.0.tgz": {"replicaCount: 010\ningress: {enabled: yes}\n", "livenessProbe: null\nimage: {tag: \"1.10\"}\n"},
				"app.tgz":           {"list: [a]\ntags: {extras: no}\nglobal: {zone: b}\n", "drop: null\nlist: [b]\nreplica: {enabled: off}\n"},
			} {
				archive, err := os.ReadFile(filepath.Join(dir, file))
				if err != nil {
					t.Fatal(err)
				}
				v := mergeTexts(t, Override, texts...)
				got, err := Chart(archive, webRelease, v)
				if err != nil {
					t.Fatal(err)
				}
				merged, err := v.YAML(true)
				if err != nil {
					t.Fatal(err)
				}
				for _, files := range []string{write("1.yaml", []byte(texts[0])) + "," + write("2.yaml", []byte(texts[1])), write("merged.yaml", merged)} {
					want := decodeObjects(t, helm("template", "web", file, "-n", "shop", "--include-crds", "--kube-version", "1.33.0", "-f", files))
					if diff := cmp.Diff(want, decodeObjects(t, got.Manifests)); diff != "" || len(want) < 5 {
						t.Errorf("%s with %s, %d objects (-helm +got):\n%s", file, files, len(want), diff)
					}
				}
			}
		})
	}
}

func TestRenderingIsRepeatable(t *testing.T) {
	archive, v := umbrellaChart(t), mergeTexts(t, Override, "primary: {conn: {port: null}}\n")
	seen := map[string]bool{}
	for range 20 {
		got, err := Chart(archive, Release{Name: "web", KubeVersion: "1.33"}, v)
		if err != nil {
			t.Fatal(err)
		}
		seen[string(got.Manifests)] = true
	}
	if len(seen) != 1 {
		t.Errorf("got %d different renderings", len(seen))
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	const schema = `{"additionalProperties": false, "properties": {"global": {}, "ports": {"items": {"type": "integer"}}}}`
	sub := []string{"charts/db/Chart.yaml", chartYAML("db", ""), "charts/db/values.schema.json", schema}
	v := mergeTexts(t, ListConcatenate, "db:\n  ports: [1]\n  typo: 1\n", "a: 1\n---\ndb:\n  ports:\n  - 2\n  - http\n")
	for want, files := range map[string][]string{
		"library chart":                          {"Chart.yaml", chartYAML("app", "type: library\n")},
		"its Chart.yaml lists: db":               {"Chart.yaml", chartYAML("app", "dependencies: [{name: db, version: 1.0.0}]\n")},
		"excludes Kubernetes v1.33.0":            {"Chart.yaml", chartYAML("app", "kubeVersion: <1.20.0\n")},
		"app/templates/bad.yaml:2":               {"templates/bad.yaml", "\n{{ fail \"no\" }}"},
		"2.yaml:6: db.ports.2: got string":       sub,
		"1.yaml:3: db.typo: the schema has no s": sub,
	} {
		if _, err := Chart(testenv.Chart(t, "app", "1.0.0", files...), webRelease, v); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Chart(testenv.Chart(t, "app", "1.0.0"), Release{Name: "Not_Valid"}, v); err == nil {
		t.Error("a bad release name was accepted")
	}
}

func TestSchemaReadsNoFileOrURL(t *testing.T) {
	origin := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the schema's URL was fetched") }))
	defer origin.Close()
	refusesAll := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(refusesAll, []byte("false"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, ref := range []string{origin.URL + "/s.json#/a", "file:///" + strings.TrimPrefix(filepath.ToSlash(refusesAll), "/"), "other.json", "urn:x:y"} {
		got, err := Chart(testenv.Chart(t, "app", "1.0.0", "values.schema.json", fmt.Sprintf(`{"$ref": %q}`, ref)), webRelease, Values{})
		if err != nil || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "is not read") {
			t.Errorf("%s: got %q, %v", ref, got.Warnings, err)
		}
	}
}

func TestSecretsAreListed(t *testing.T) {
	got, err := Chart(testenv.Chart(t, "app", "1.0.0",
		"templates/hook.yaml", "kind: Secret\nmetadata: {name: a, annotations: {helm.sh/hook: test}}\n",
		"templates/list.yaml", "kind: List\nitems: [{kind: Secret, metadata: {name: b, namespace: other}}, {kind: Pod}]\n",
		"crds/list.yaml", "kind: SecretList\nitems: [{metadata: {name: c}}]\n",
	), webRelease, Values{})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"other/b", "shop/a", "shop/c"}, got.Secrets); diff != "" {
		t.Error(diff)
	}
}

func TestHelmsLogBecomesWarnings(t *testing.T) {
	var leaked bytes.Buffer
	defer log.SetOutput(log.Writer())
	log.SetOutput(&leaked)
	got, err := Chart(umbrellaChart(t), webRelease, mergeTexts(t, Override, "tags: {extras: maybe}\nprimary: {conn: 1}\n"))
	if err != nil {
		t.Fatal(err)
	}
	all := strings.Join(got.Warnings, "\n")
	if !strings.Contains(all, "returned non-bool value") || !strings.Contains(all, "cannot overwrite table") || leaked.Len() > 0 {
		t.Errorf("warnings %q, logged %q", got.Warnings, &leaked)
	}
}
