package diff

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func parsedSide(t testing.TB, manifests string) Side {
	t.Helper()
	objects, err := Parse("test.yaml", []byte(manifests), "ns")
	if err != nil {
		t.Fatal(err)
	}
	return Side{Objects: objects}
}

func manifestOf(version, kind, rest string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: x}, %s}\n", version, kind, rest)
}

func wantFields(t *testing.T, changes []Change, want ...string) {
	t.Helper()
	var got []string
	for _, c := range changes {
		if len(c.Fields) == 0 {
			got = append(got, fmt.Sprint(c.Action, " ", c.Kind))
		}
		for _, f := range c.Fields {
			got = append(got, fmt.Sprintf("%s: %v -> %v", f.Path, f.From, f.To))
		}
	}
	if d := cmp.Diff(want, got); d != "" {
		t.Errorf("fields (-want +got):\n%s", d)
	}
}

func TestCompareKnowsKubernetes(t *testing.T) {
	pod := func(spec string) string { return manifestOf("v1", "Pod", "spec: {"+spec+"}") }
	web := func(fields string) string { return pod("containers: [{name: web, " + fields + "}]") }
	policy := func(spec string) string {
		return manifestOf("networking.k8s.io/v1", "NetworkPolicy", "spec: {"+spec+"}")
	}
	secret := func(rest string) string { return manifestOf("v1", "Secret", rest) }
	custom := func(spec string) string { return manifestOf("a.example/v1", "Thing", "spec: {"+spec+"}") }
	role := func(rules string) string {
		return manifestOf("rbac.authorization.k8s.io/v1", "Role", "rules: ["+rules+"]")
	}
	for name, c := range map[string]struct {
		from, to string
		want     []string
	}{
		"version and status": {from: manifestOf("a/v1", "T", "status: {a: 1}"), to: manifestOf("a/v2", "T", "spec: {a: [], b: null}")},
		"last of two":        {from: web("image: a") + web("image: b"), to: web("image: b")},
		"quantities":         {from: web("resources: {limits: {cpu: 100m, memory: 1Gi}}"), to: web("resources: {limits: {cpu: 0.1, memory: 1024Mi}}")},
		"explicit defaults":  {from: web("image: 'a:1', imagePullPolicy: IfNotPresent, ports: [{containerPort: 1, protocol: TCP}]"), to: web("image: 'a:1', ports: [{containerPort: 1}]")},
		"env order":          {from: web("env: [{name: A}, {name: B}]"), to: web("env: [{name: B}, {name: A}]")},
		"env reference": {web("env: [{name: A}, {name: B, value: $(A)}]"), web("env: [{name: B, value: $(A)}, {name: A}]"),
			[]string{"spec.containers[name=web].env: [name=A name=B] -> [name=B name=A]"}},
		"init order": {pod("initContainers: [{name: a}, {name: b}]"), pod("initContainers: [{name: b}, {name: a}]"),
			[]string{"spec.initContainers: [name=a name=b] -> [name=b name=a]"}},
		"args order":     {web("args: [a, b]"), web("args: [b, a]"), []string{"spec.containers[name=web].args: [a b] -> [b a]"}},
		"emptyDir":       {pod("volumes: [{name: v}]"), pod("volumes: [{name: v, emptyDir: {}}]"), []string{"spec.volumes[name=v].emptyDir: <nil> -> map[]"}},
		"dotted key":     {pod("nodeSelector: {a.b/c: d}"), pod("nodeSelector: {a.b/c: e}"), []string{`spec.nodeSelector["a.b/c"]: d -> e`}},
		"big number":     {custom("i: 9007199254740993"), custom("i: 9007199254740992"), []string{"spec.i: 9007199254740993 -> 9007199254740992"}},
		"null item":      {from: custom("l: [{a: 1}, null, []]"), to: custom("l: [{a: 1}, null, []]")},
		"custom by name": {from: custom("l: [{name: a}, {name: b}]"), to: custom("l: [{name: b}, {name: a}]")},
		"policy order": {from: policy("ingress: [{ports: [{port: 1}, {port: 2}]}, {from: [{podSelector: {}}]}]"),
			to: policy("policyTypes: [Ingress], ingress: [{from: [{podSelector: {}}]}, {ports: [{port: 2, protocol: TCP}, {port: 1}]}]")},
		"policy opened":  {policy("podSelector: {}"), policy("ingress: [{}]"), []string{"spec.ingress: <nil> -> [map[]]"}},
		"stringData":     {from: secret("stringData: {k: a}"), to: secret("data: {k: YQ==}")},
		"secret changed": {secret("stringData: {k: a}"), secret("stringData: {k: b}"), []string{"data.k: (hidden) -> (hidden)"}},
		"secret added": {"", secret("stringData: {k: a}, stringdata: b"),
			[]string{"data: <nil> -> map[k:(hidden)]", "stringdata: <nil> -> (hidden)"}},
		"rules regrouped": {from: role("{apiGroups: [''], resources: [pods], verbs: [get, list]}"),
			to: role("{apiGroups: [''], resources: [pods], verbs: [list]}, {apiGroups: [''], resources: [pods], verbs: [get]}")},
		"rules changed": {role("{apiGroups: [''], resources: [pods], verbs: [get]}"), role(""), []string{"change Role"}},
	} {
		t.Run(name, func(t *testing.T) { wantFields(t, Compare(parsedSide(t, c.from), parsedSide(t, c.to)), c.want...) })
	}
}

func TestUnreadObjectIsUnknownNotAbsent(t *testing.T) {
	side := parsedSide(t, manifestOf("v1", "Secret", "data: {k: YQ==}"))
	wantFields(t, Compare(Side{Unknown: map[ID]string{side.Objects[0].ID: "forbidden"}}, side), "unknown Secret")
	wantFields(t, Compare(side, Side{Unknown: map[ID]string{{Kind: "Secret"}: "forbidden"}}), "unknown Secret", "unknown Secret")

	custom := parsedSide(t, manifestOf("a.example/v1", "Thing", ""))
	wantFields(t, Compare(custom, Side{Unknown: map[ID]string{{Group: "a.example", Namespace: "ns"}: "down"}}), "unknown ", "unknown Thing")

}

func TestParseReadsFilesAsTheyAreSaved(t *testing.T) {
	const asYAML = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: x\n"
	const asJSON = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "x"}}`
	for name, text := range map[string]string{
		"BOM and CRLF":     "\ufeff" + strings.ReplaceAll("---\n# nothing\n---\n"+asYAML+"---\n", "\n", "\r\n"),
		"UTF-16":           "\xff\xfe" + strings.Join(strings.Split(asYAML, ""), "\x00") + "\x00",
		"unmarked UTF-16":  strings.Join(strings.Split(asYAML, ""), "\x00") + "\x00",
		"CR alone":         strings.ReplaceAll("{}\n---\n"+asYAML, "\n", "\r"),
		"end-of-file mark": asYAML + "\x1a",
		"JSON stream":      "{}\n" + asJSON,
		"typed list":       "{apiVersion: v1, kind: PodList, items: [{metadata: {name: x}}]}",
	} {
		if d := cmp.Diff(parsedSide(t, asYAML), parsedSide(t, text)); d != "" {
			t.Errorf("%s:\n%s", name, d)
		}
	}
}

func TestParseGivesOnlyNamespacedKindsANamespace(t *testing.T) {
	side := parsedSide(t, manifestOf("v1", "Pod", "")+manifestOf("a/v1", "T", "")+
		"---\n{apiVersion: v1, kind: Namespace, metadata: {name: x, namespace: other}}\n"+
		manifestOf("apiextensions.k8s.io/v1", "CustomResourceDefinition", "spec: {group: a, scope: Cluster, names: {kind: T}}"))
	for i, want := range []string{"ns", "", "", ""} {
		if o := side.Objects[i]; o.Namespace != want {
			t.Errorf("%s is in %q, want %q", o.Kind, o.Namespace, want)
		}
	}
}

func TestADefinitionElsewhereGivesItsKindAScope(t *testing.T) {
	definition := manifestOf("apiextensions.k8s.io/v1", "CustomResourceDefinition", "spec: {group: a, scope: Cluster, names: {kind: T}}")
	object := manifestOf("a/v1", "T", "")
	apart := Side{Objects: append(parsedSide(t, definition).Objects, parsedSide(t, object).Objects...)}
	wantFields(t, Compare(apart, parsedSide(t, definition+object)))
	if got := Compare(parsedSide(t, object), apart); len(got) != 1 || got[0].Kind != "CustomResourceDefinition" {
		t.Errorf("got %v, want only the definition added", got)
	}
}

func TestRolePastTheLimitIsUnknownAndSparesTheRest(t *testing.T) {
	side := parsedSide(t, manifestOf("v1", "Pod", "")+manifestOf("rbac.authorization.k8s.io/v1", "Role",
		fmt.Sprintf("rules: [{apiGroups: [%[1]s], resources: [%[1]s], verbs: [%[1]s]}]", strings.Repeat("a,", 101))))
	wantFields(t, Compare(Side{}, side), "add Pod", "unknown Role")
}

func TestItemsThatOnlyAControllerOrWebhookAddedAreNoDifference(t *testing.T) {
	bundle := parsedSide(t, manifestOf("v1", "Pod", "spec: {containers: [{name: web}]}"))
	removed := []string{"spec.containers[name=side]: map[name:side] -> <nil>"}
	for _, c := range []struct {
		manager, container string
		want               []string
	}{
		{"helm", "web", nil}, {"mesh-operator", "side", nil},
		{"helm-controller", "side", removed}, {"kubectl-edit", "side", removed}, {"Mozilla", "side", removed},
	} {
		live := parsedSide(t, fmt.Sprintf(`---
{apiVersion: v1, kind: Pod, spec: {containers: [{name: web}, {name: side}]}, metadata: {name: x,
 managedFields: [{manager: %s, operation: Update, fieldsV1: {"f:spec": {"f:containers": {'k:{"name":"%s"}': {".": {}}}}}}]}}`, c.manager, c.container))
		live.Objects[0].Live = true
		t.Run(c.manager, func(t *testing.T) { wantFields(t, Compare(live, bundle), c.want...) })
	}
}

func TestParseNamesWhatPastingBringsAlong(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\nkind: Pod\n```": "f.yaml:2: this line is a Markdown code fence",
		"data:\n\tk: hunter2":     "f.yaml:3: this line is indented with a tab",
		"k:\u00a0hunter2\nl: m":   "f.yaml:2: this line has a no-break space",
	} {
		if _, err := Parse("f.yaml", []byte("---\n"+text+"\n"), ""); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestParseErrorsNameTheLineAndQuoteNoValue(t *testing.T) {
	for _, bad := range []string{"k: *hunter2", "k: !!int hunter2", "k: hunter2: x", "hunter2", "{[hunter2]: x}", "k: hunter2"} {
		_, err := Parse("f.yaml", []byte("# first\n---\n"+bad+"\n"), "")
		if err == nil || !strings.HasPrefix(err.Error(), "f.yaml:3: ") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}
