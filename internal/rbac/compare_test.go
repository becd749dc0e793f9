package rbac

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
)

func manifest(kind, metadata, rest string) string {
	return fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {%s}, %s}\n---\n", apiGroup, kind, metadata, rest)
}

func world(t testing.TB, manifests string) *World {
	t.Helper()
	return NewWorld(decoded(t, manifests))
}

func decoded(t testing.TB, manifests string) []map[string]any {
	t.Helper()
	var objects []map[string]any
	for text := range strings.SplitSeq(manifests, "---\n") {
		var o map[string]any
		if err := yaml.Unmarshal([]byte(text), &o); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, o)
	}
	return objects
}

func compared(t testing.TB, from, to *World, kind, namespace, name string) Change {
	t.Helper()
	c, err := Compare(from, to, kind, namespace, name)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func allow(resources, verbs string) string {
	return fmt.Sprintf(`{apiGroups: [""], resources: [%s], verbs: [%s]},`, resources, verbs)
}

func roleOf(name, rules string) string {
	return manifest(clusterRole, "name: "+name, "rules: ["+rules+"]")
}

func bind(name, role, subjects string) string {
	return manifest(roleBinding, "namespace: ns, name: "+name, "roleRef: {kind: ClusterRole, name: "+role+"}, subjects: ["+subjects+"]")
}

// summary puts a change on one line, with ! after what is dangerous.
func summary(c Change) string {
	var words []string
	add := func(sign string, list []Permission) {
		for _, p := range list {
			words = append(words, sign+p.Verb+":"+p.Resource+p.URL+strings.Repeat("!", min(len(p.Danger), 1)))
		}
	}
	add("+", c.Gained)
	add("-", c.Lost)
	for _, s := range c.Subjects {
		words = append(words, strings.TrimSpace(fmt.Sprintf("| %s/%s@%s %s %s", s.Namespace, s.Name, s.Scope, s.Role, s.Note)))
		add("+", s.Gained)
		add("-", s.Lost)
	}
	return strings.Join(words, " ")
}

func TestCompareShowsOnlyRealChanges(t *testing.T) {
	const ann, bot = "{kind: User, name: ann},", "{kind: ServiceAccount, name: bot},"
	get, list := allow("pods", "get"), allow("pods", "list")
	url := func(u string) string { return `{nonResourceURLs: ["` + u + `"], verbs: [get]},` }
	named := `{apiGroups: [""], resources: [pods], resourceNames: [a], verbs: [get]},`
	whole := func(rules string) string {
		return manifest(clusterRole, "name: whole", "aggregationRule: {clusterRoleSelectors: [{matchLabels: {in: whole}}]}, rules: ["+rules+"]")
	}
	part := manifest(clusterRole, "name: r, labels: {in: whole}", "rules: ["+get+"]")
	bound, other := bind("b", "r", ann), roleOf("other", list)
	for name, c := range map[string]struct{ from, to, of, want string }{
		"regrouped":       {roleOf("r", allow("pods, nodes", "get, list")), roleOf("r", allow("nodes", "list, get")+list+get+get), "r", ""},
		"list to delete":  {roleOf("r", get+list), roleOf("r", allow("pods", "get, delete")), "r", "+delete:pods -list:pods"},
		"widened":         {roleOf("r", get), roleOf("r", list+allow("pods", `"*"`)), "r", "+*:pods!"},
		"any subresource": {roleOf("r", allow(`"*/scale"`, "get")), roleOf("r", allow(`"*/scale", a/scale, a/log`, "get")), "r", "+get:a/log"},
		"URL prefix":      {roleOf("r", url("/a/*")), roleOf("r", url("/a/*")+url("/a/b")+url("/a")), "r", "+get:/a"},
		"every name":      {roleOf("r", named), roleOf("r", get), "r", "+get:pods"},
		"dangers":         {"", roleOf("r", allow("secrets, pods/exec", "get")+allow("users", "impersonate")), "r", "+get:pods/exec! +get:secrets! +impersonate:users!"},
		"namespaced URL":  {roleOf("r", "") + bound, roleOf("r", get+url("/a")) + bound, "r", "+get:pods +get:/a | /ann@ns +get:pods"},
		"held elsewhere":  {roleOf("r", "") + bound + other + bind("c", "other", ann), roleOf("r", get+list) + bound, "r", "+get:pods +list:pods | /ann@ns +get:pods"},
		"controller's":    {whole(get), whole(""), "whole", ""},
		"derived":         {whole(""), whole(list) + part, "whole", "+get:pods"},
		"labelled":        {whole("") + roleOf("r", get) + bind("b", "whole", ann), whole("") + part + bind("b", "whole", ann), "r", "| /ann@ns +get:pods"},
		"subject added":   {roleOf("r", get) + bound, roleOf("r", get) + bind("b", "r", bot+ann), "b", "+get:pods | ns/bot@ns +get:pods"},
		"roleRef changed": {roleOf("r", get) + bound, other + bind("b", "other", ann), "b", "+list:pods -get:pods | /ann@ns +list:pods -get:pods"},
		"binding renamed": {roleOf("r", get) + bound, roleOf("r", get) + bind("c", "r", ann), "b", ""},
		"idle subject": {roleOf("r", get) + bind("b", "r", bot) + bind("c", "r", ann), roleOf("r", get) + bind("b", "r", bot+ann), "b",
			"| /ann@ns ClusterRole/r is bound to it by this binding, which changes no permission"},
		"unknown role":  {bound, "", "b", "| /ann@ns ClusterRole/r is no longer bound to it; its rules are not known"},
		"cluster-admin": {"", bind("b", "cluster-admin", ann), "b", "| /ann@ns ClusterRole/cluster-admin is bound to it; the role is dangerous: it allows everything"},
		"malformed":     {manifest(clusterRole, "name: r", "rules: 7"), roleOf("r", "null, 3, {verbs: x},"+get) + "{kind: 1}", "r", "+get:pods"},
	} {
		kind := clusterRole
		if c.of == "b" {
			kind = roleBinding
		}
		if diff := cmp.Diff(c.want, summary(compared(t, world(t, c.from), world(t, c.to), kind, "ns", c.of))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestExpansionPastALimitIsRefused(t *testing.T) {
	many := func(n int, format string) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, format, i)
		}
		return text.String()
	}
	thousand := roleOf("r", allow(many(100, "r%d,"), many(10, "v%d,")))
	words := many(1000, "w%d,")
	for name, c := range map[string]struct {
		manifests string
		want      error
	}{
		"rule":        {roleOf("r", fmt.Sprintf("{apiGroups: [%[1]s], resources: [%[1]s], resourceNames: [%[1]s], verbs: [%[1]s]}", words)), errTooMany},
		"subjects":    {thousand + bind("b", "r", many(1001, "{kind: User, name: u%d},")), errTooMany},
		"aggregation": {many(200, manifest(clusterRole, "name: a%d", "aggregationRule: {clusterRoleSelectors: [{}]}")), errTooMany},
		"URL":         {roleOf("r", "{verbs: [get], nonResourceURLs: [/"+strings.Repeat("a", maxURLLength)+"]}"), errLongURL},
		"within":      {thousand + bind("b", "r", many(10, "{kind: User, name: u%d},")), nil},
	} {
		if _, err := Compare(NewWorld(nil), world(t, c.manifests), roleBinding, "ns", "b"); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestSmallChangeToALargeRoleOfManySubjectsIsWithinTheLimit(t *testing.T) {
	var resources, subjects strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&resources, "r%d,", i)
		fmt.Fprintf(&subjects, "{kind: User, name: u%d},", i)
	}
	side := func(more string) *World {
		return world(t, roleOf("r", allow(resources.String()+more, "get"))+bind("b", "r", subjects.String()))
	}
	if c := compared(t, side(""), side("pods"), clusterRole, "", "r"); len(c.Gained) != 1 || len(c.Subjects) != 1500 {
		t.Errorf("%d subjects gain %v, want 1500 to gain one permission", len(c.Subjects), c.Gained)
	}
}

func BenchmarkCompareEveryObject(b *testing.B) {
	for _, n := range []int{500, 5000} {
		side := func(verb string) []map[string]any {
			var text strings.Builder
			for i := range n / 2 {
				name := fmt.Sprint("n", i)
				text.WriteString(roleOf(name, allow(name, verb)) + bind(name, name, "{kind: User, name: all}, {kind: User, name: "+name+"}"))
			}
			return decoded(b, text.String())
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			before, after := side("get"), side("list")
			for b.Loop() {
				from, to := NewWorld(before), NewWorld(after)
				for id := range to.roles {
					compared(b, from, to, clusterRole, "", id.name)
					compared(b, from, to, roleBinding, "ns", id.name)
				}
			}
		})
	}
}
