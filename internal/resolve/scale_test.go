package resolve

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
)

const manyPackages, manyVersions = 50, 200

// chain returns packages that each need a neighbor, the next or the previous,
// so that none may be newer than the next. Of the last package only the version
// limit fits the cluster, which a search learns after choosing all the others.
func chain(forward bool, limit string) []Package {
	number := map[string]int{}
	var versions []string
	for v := manyVersions - 1; v >= 0; v-- {
		versions = append(versions, strconv.Itoa(v))
		number[strconv.Itoa(v)] = v
	}
	name := func(i int) string { return fmt.Sprintf("p%02d", i) }
	packages := make([]Package, manyPackages)
	for i := range packages {
		packages[i] = Package{Name: name(i), ID: name(i), Versions: versions,
			Requires: func(_ context.Context, v string) ([]Requirement, error) {
				own := number[v]
				r := Requirement{name(i - 1), "<=" + v, func(w string) bool { return number[w] <= own }}
				if forward {
					r = Requirement{name(i + 1), ">=" + v, func(w string) bool { return number[w] >= own }}
				}
				if i == manyPackages-1 && v != limit {
					return []Requirement{r, oneOf("fixed", "another")}, nil
				}
				return []Requirement{r}, nil
			}}
	}
	return packages
}

var largeCases = []struct {
	name     string
	forward  bool
	want     string // the version of every package, or "" for a refusal
	maxSteps int
	maxCalls int
}{
	{"resolved", true, "199", 20_000, manyPackages},
	{"backtracked-forward", true, "0", 10_000_000, manyPackages * manyVersions},
	{"backtracked-backward", false, "0", 10_000_000, manyPackages * manyVersions},
	{"refused-forward", true, "", 10_000_000, manyPackages * manyVersions},
	{"refused-backward", false, "", 10_000_000, manyPackages * manyVersions},
}

func TestLargeCatalogsTakeBoundedWork(t *testing.T) {
	for _, c := range largeCases {
		t.Run(c.name, func(t *testing.T) {
			s := newSolver(cluster, c.maxSteps)
			packages := chain(c.forward, c.want)
			got, why, err := s.solve(t.Context(), packages)
			t.Logf("%d steps, %d calls", c.maxSteps-s.stepsLeft, len(s.required))
			if err != nil || (why != nil) != (c.want == "") || len(s.required) > c.maxCalls {
				t.Fatalf("error %v, refused %t, %d calls of Requires", err, why != nil, len(s.required))
			}
			for _, p := range packages {
				if got[p.Name] != c.want {
					t.Errorf("%s is %q, want %q", p.Name, got[p.Name], c.want)
				}
			}
		})
	}
}

func BenchmarkSolve(b *testing.B) {
	for _, c := range largeCases {
		b.Run(c.name, func(b *testing.B) {
			problem := Problem{chain(c.forward, c.want), cluster}
			for b.Loop() {
				_, err := Solve(b.Context(), problem)
				if _, refused := errors.AsType[*Refusal](err); refused != (c.want == "") || err != nil && !refused {
					b.Fatalf("wrong verdict: %v", err)
				}
			}
		})
	}
}
