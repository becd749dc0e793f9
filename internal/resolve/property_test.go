package resolve

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
)

// A catalog is a problem whose requirements can be read without Requires.
type catalog struct {
	packages []Package // by name
	requires map[release][]Requirement
}

var cluster = map[string]string{"fixed": "2"}

func randomCatalog(r *rand.Rand) catalog {
	versions := []string{"4", "3", "2", "1"}
	ids := []string{"a", "b", "c", "d", "e", "f", "fixed", "unlisted", ""}
	subset := func(on string) Requirement {
		return oneOf(on, "some", slices.DeleteFunc(slices.Clone(versions), func(string) bool { return r.IntN(3) == 0 })...)
	}
	c := catalog{requires: map[release][]Requirement{}}
	for _, name := range ids[:1+r.IntN(6)] {
		p := Package{Name: name, ID: name, Core: r.IntN(5) == 0, Versions: versions[r.IntN(3):]}
		if r.IntN(8) == 0 {
			p.ID = ids[r.IntN(len(ids))]
		}
		if r.IntN(4) == 0 {
			p.Wanted = subset("")
		}
		if r.IntN(5) == 0 {
			p.Locked = p.Versions[r.IntN(len(p.Versions))]
		}
		for _, v := range p.Versions {
			for range r.IntN(5) {
				c.requires[release{name, v}] = append(c.requires[release{name, v}], subset(ids[r.IntN(len(ids))]))
			}
		}
		c.packages = append(c.packages, p)
	}
	return c
}

func (c catalog) holds(packages []Package, chosen map[string]string) bool {
	for _, p := range packages {
		v := chosen[p.Name]
		if p.Locked != "" && p.Locked != v || p.Wanted.Allows != nil && !p.Wanted.Allows(v) {
			return false
		}
		for _, r := range c.requires[release{p.Name, v}] {
			if given, ok := cluster[r.On]; ok && !r.Allows(given) {
				return false
			}
			for _, q := range packages {
				if q.ID != "" && q.ID == r.On && !r.Allows(chosen[q.Name]) {
					return false
				}
			}
		}
	}
	return true
}

// bruteForce tries every combination, newest first, and returns nil if none holds.
func (c catalog) bruteForce() map[string]string {
	chosen := map[string]string{}
	var fill func(rest, all []Package) bool
	fill = func(rest, all []Package) bool {
		if len(rest) == 0 {
			return c.holds(all, chosen)
		}
		return slices.ContainsFunc(rest[0].Versions, func(v string) bool {
			chosen[rest[0].Name] = v
			return fill(rest[1:], all)
		})
	}
	cores := slices.DeleteFunc(slices.Clone(c.packages), func(p Package) bool { return !p.Core })
	others := slices.DeleteFunc(slices.Clone(c.packages), func(p Package) bool { return p.Core })
	if fill(cores, cores) && fill(others, c.packages) {
		return chosen
	}
	return nil
}

var advised = regexp.MustCompile(`--upgrade (\w)|set the version of (\w) to "(\d)"`)

// follow does what the sentence tells a person to do.
func (c catalog) follow(nearest string) {
	for _, m := range advised.FindAllStringSubmatch(nearest, -1) {
		if m[1] != "" {
			c.packages[m[1][0]-'a'].Locked = ""
		} else {
			c.packages[m[2][0]-'a'].Wanted = oneOf("", m[3], m[3])
		}
	}
}

func TestAgreesWithBruteForce(t *testing.T) {
	var solved, refused, helped int
	for seed := range uint64(10_000) {
		r := rand.New(rand.NewPCG(seed, 0))
		c := randomCatalog(r)
		packages := slices.Clone(c.packages)
		r.Shuffle(len(packages), func(i, j int) { packages[i], packages[j] = packages[j], packages[i] })
		asked := map[release]bool{}
		for i, p := range packages {
			packages[i].Requires = func(_ context.Context, v string) ([]Requirement, error) {
				key := release{p.Name, v}
				if asked[key] {
					t.Fatalf("seed %d: asked twice about %s", seed, key)
				}
				asked[key] = true
				return c.requires[key], nil
			}
		}
		got, err := Solve(t.Context(), Problem{packages, cluster})
		refusal, isRefusal := errors.AsType[*Refusal](err)
		if want := c.bruteForce(); !maps.Equal(got, want) || isRefusal != (want == nil) {
			t.Fatalf("seed %d: got %v, %v; want %v", seed, got, err, want)
		}
		if !isRefusal {
			solved++
			continue
		}
		refused++
		if refusal.Nearest != "" {
			helped++
			if c.follow(refusal.Nearest); c.bruteForce() == nil {
				t.Fatalf("seed %d: the advice does not work: %v", seed, refusal)
			}
		}
	}
	t.Logf("%d solved, %d refused, %d of those with advice", solved, refused, helped)
	if min(solved, refused, helped) < 1000 {
		t.Error("the catalogs are too one-sided to show much")
	}
}
