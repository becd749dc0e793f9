package diff

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// randomManifests returns n objects, which are the same for the same seed and have the same IDs for any.
func randomManifests(seed uint64, n int) string {
	r := rand.New(rand.NewPCG(seed, 0))
	pick := func(options ...string) string { return options[r.IntN(len(options))] }
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "---\nmetadata: {name: o%d, labels: {%s}}\n", i, pick("", "a: b", "a: c"))
		switch i % 4 {
		case 0:
			fmt.Fprintf(&b, "apiVersion: apps/v1\nkind: Deployment\nspec: {replicas: %s, template: {spec: {containers: [{name: %s, args: [%s]}]}}}\n",
				pick("null", "1", "2"), pick("a", "b"), pick("", "a", "a, b"))
		case 1:
			fmt.Fprintf(&b, "apiVersion: v1\nkind: Secret\nstringData: {%s: hunter%d}\n", pick("a", "b"), r.IntN(2))
		case 2:
			fmt.Fprintf(&b, "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nrules: [{apiGroups: [''], resources: [%s], verbs: [%s]}]\n",
				pick("pods", "secrets", "'*'"), pick("get", "get, list", "'*'"))
		case 3:
			fmt.Fprintf(&b, "apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nroleRef: {kind: Role, name: o%d}\nsubjects: [{kind: User, name: %s}]\n",
				i-1, pick("a", "b"))
		}
	}
	return b.String()
}

func TestAnythingAgainstItselfIsEmptyAndUntouched(t *testing.T) {
	for seed := range uint64(50) {
		text := randomManifests(seed, 12)
		side := parsedSide(t, text)
		wantFields(t, Compare(side, side))
		if d := cmp.Diff(parsedSide(t, text), side); d != "" {
			t.Fatalf("seed %d: Compare changed its argument:\n%s", seed, d)
		}
	}
}

func TestSwappingTheSidesMirrorsTheChanges(t *testing.T) {
	mirror := map[Action]Action{Added: Removed, Removed: Added, Changed: Changed}
	for seed := range uint64(100) {
		a, b := parsedSide(t, randomManifests(seed, 12)), parsedSide(t, randomManifests(seed+1000, 16))
		forward, back := Compare(a, b), Compare(b, a)
		if text := canonical(forward); len(forward) < 4 || strings.Contains(text, "hunter") || strings.Contains(text, "aHVudGVy") {
			t.Fatalf("seed %d: want at least 4 changes and no Secret's value, got %s", seed, text)
		}
		for i := range back {
			c := &back[i]
			c.Action, c.RBAC.Gained, c.RBAC.Lost = mirror[c.Action], c.RBAC.Lost, c.RBAC.Gained
			for j, f := range c.Fields {
				c.Fields[j].From, c.Fields[j].To = f.To, f.From
			}
			for j, s := range c.RBAC.Subjects {
				c.RBAC.Subjects[j].Gained, c.RBAC.Subjects[j].Lost = s.Lost, s.Gained
				c.RBAC.Subjects[j].Note = strings.NewReplacer("is bound", "is no longer bound", "is no longer bound", "is bound").Replace(s.Note)
			}
		}
		if d := cmp.Diff(forward, back); d != "" {
			t.Fatalf("seed %d:\n%s", seed, d)
		}
	}
}

func BenchmarkCompare(b *testing.B) {
	for _, n := range []int{500, 5000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			from, to := parsedSide(b, randomManifests(1, n)), parsedSide(b, randomManifests(2, n))
			b.ReportAllocs()
			for b.Loop() {
				Compare(from, to)
			}
		})
	}
}
