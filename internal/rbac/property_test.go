package rbac

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/larder-cache/larder/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

func pick(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

func randomRules(r *rand.Rand, n int) string {
	var rules strings.Builder
	for range n {
		fmt.Fprintf(&rules, "{apiGroups: [%q], resources: [%q], resourceNames: [%s], verbs: [%q]},", pick(r, "", "", "*", "apps"),
			pick(r, "pods", "secrets", "pods/log", "*/log", "*"), pick(r, "", "", "a"), pick(r, "get", "list", "delete", "*"))
	}
	return rules.String()
}

func randomWorld(t *testing.T, r *rand.Rand) *World {
	t.Helper()
	var text strings.Builder
	text.WriteString(manifest(clusterRole, "name: c", "aggregationRule: {clusterRoleSelectors: [{matchLabels: {in: c}}]}"))
	for _, name := range []string{"a", "b"} {
		if r.IntN(4) > 0 {
			text.WriteString(manifest(clusterRole, "name: "+name+", labels: {in: "+pick(r, "c", "d")+"}", "rules: ["+randomRules(r, r.IntN(4))+"]"))
		}
		text.WriteString(bind(name, pick(r, "a", "b", "c", "edit"), "{kind: User, name: "+pick(r, "ann", "bob")+"}"))
	}
	return world(t, text.String())
}

func TestSelfIsEmptyAndSwappingSidesSwapsGainedAndLost(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		a, b := randomWorld(t, r), randomWorld(t, r)
		kind, name := pick(r, clusterRole, roleBinding), pick(r, "a", "b", "c")
		if c := compared(t, a, a, kind, "ns", name); !c.Empty() || c.Gained == nil || c.Lost == nil {
			t.Fatalf("against itself: %#v", c)
		}
		back := compared(t, b, a, kind, "ns", name)
		back.Gained, back.Lost = back.Lost, back.Gained
		for i := range back.Subjects {
			s := &back.Subjects[i]
			s.Gained, s.Lost = s.Lost, s.Gained
			s.Note = strings.NewReplacer("is bound", "is no longer bound", "is no longer bound", "is bound").Replace(s.Note)
		}
		if diff := cmp.Diff(compared(t, a, b, kind, "ns", name), back); diff != "" {
			t.Fatal(diff)
		}
	}
}

func TestVerdictsAgreeWithKubectl(t *testing.T) {
	cluster, kubectl, cache := testenv.Kubernetes(t), testenv.Program(t, "kubectl"), t.TempDir()
	ns, r := cluster.Namespace(t), rand.New(rand.NewPCG(3, 4))
	can := func(p Permission) bool {
		resource, subresource, _ := strings.Cut(p.Resource, "/")
		out, err := exec.CommandContext(t.Context(), kubectl, "--kubeconfig", cluster.Kubeconfig, "--cache-dir", cache, "auth", "can-i", "--as=ann",
			"--namespace", ns, "--subresource="+subresource, p.Verb, strings.TrimSuffix(resource+"/"+p.Name, "/")).Output()
		if verdict := string(out); !strings.HasPrefix(verdict, "yes") && !strings.HasPrefix(verdict, "no") {
			t.Fatalf("kubectl auth can-i: %q, %v", out, err)
		}
		return err == nil
	}
	var sample []Permission
	for len(sample) < 10 {
		p := Permission{Resource: pick(r, "pods", "secrets", "pods/log"), Name: pick(r, "", "a"), Verb: pick(r, "get", "list", "delete")}
		if !slices.Contains(sample, p) {
			sample = append(sample, p)
		}
	}
	from, could, flips := NewWorld(nil), map[Permission]bool{}, 0
	for round := range 3 {
		marker := Permission{Resource: "pods", Verb: "get", Name: fmt.Sprint("round", round)}
		marker.Resource += "/" + marker.Name
		text := manifest(namespacedRole, "name: r, namespace: "+ns, "rules: ["+randomRules(r, 4)+allow(marker.Resource, "get")+"]") +
			manifest(roleBinding, "name: b, namespace: "+ns, "roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: ann}]")
		cluster.Apply(t, "---\n"+text)
		for tries := 0; !can(marker); tries++ { // The authorizer learns of a change a moment after it is stored.
			if tries == 100 {
				t.Fatal("the role never took effect")
			}
		}
		to := world(t, text)
		c := compared(t, from, to, namespacedRole, ns, "r")
		for _, p := range sample {
			now := can(p)
			// A listed wildcard may cover what the other side allowed in part, so only a real flip must be listed.
			if now != to.roles[ref{namespacedRole, ns, "r"}].allows.covers(p) || now && !could[p] && !listed(c.Gained, p) ||
				!now && could[p] && !listed(c.Lost, p) || !now && listed(c.Gained, p) || !could[p] && listed(c.Lost, p) {
				t.Errorf("round %d: kubectl went from %t to %t for %+v, but the change is %s", round, could[p], now, p, summary(c))
			}
			if now != could[p] {
				flips++
			}
			could[p] = now
		}
		from = to
	}
	if t.Logf("%d verdicts flipped", flips); flips < 5 {
		t.Error("the sample shows too little")
	}
}

func listed(list []Permission, p Permission) bool {
	set := permissions{}
	for _, q := range list {
		q.Danger = ""
		set[q] = true
	}
	return set.covers(p)
}
