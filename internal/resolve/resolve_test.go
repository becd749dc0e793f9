package resolve

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
)

func oneOf(on, text string, versions ...string) Requirement {
	return Requirement{On: on, Text: text, Allows: func(v string) bool { return slices.Contains(versions, v) }}
}

func requiring(name string, r Requirement, versions ...string) Package {
	return Package{Name: name, ID: name, Versions: versions,
		Requires: func(context.Context, string) ([]Requirement, error) { return []Requirement{r}, nil }}
}

func locked(p Package, version string) Package {
	p.Locked = version
	return p
}

func TestCoreIsChosenFirstAndRefusalsSayWhatWouldFit(t *testing.T) {
	old, next := oneOf("pulpcore", ">=3.0,<3.1", "3.0.2", "3.0.10"), oneOf("pulpcore", ">=3.1", "3.1.0")
	anyCore := Package{Name: "pulpcore", ID: "pulpcore", Core: true, Versions: []string{"3.1.0", "3.0.10", "3.0.2"}}
	core := anyCore
	core.Wanted = oneOf("", "3.0", "3.0.2", "3.0.10")
	rpm := requiring("pulp-rpm", next, "0.2.0")
	file := Package{Name: "pulp-file", Versions: []string{"0.2.0", "0.1.3", "0.1.0"},
		Requires: func(_ context.Context, v string) ([]Requirement, error) {
			if strings.HasPrefix(v, "0.1.") {
				return []Requirement{old}, nil
			}
			return []Requirement{next}, nil
		}}

	got, err := Solve(t.Context(), Problem{Packages: []Package{file, core}})
	if want := map[string]string{"pulpcore": "3.0.10", "pulp-file": "0.1.3"}; err != nil || !maps.Equal(got, want) {
		t.Fatalf("got %v, %v; want %v", got, err, want)
	}

	const tooOld = "pulp-rpm 0.2.0 requires pulpcore >=3.1, but the core pulpcore is 3.0.10"
	const repin = `pulp-rpm 0.2.0 would fit with pulpcore 3.1.0, which its version "3.0" rules out: set the version of pulpcore to "3.1.0"`
	for name, c := range map[string]struct {
		packages []Package
		want     Refusal
	}{
		"new plugin": {[]Package{core, file, rpm},
			Refusal{"pulp-rpm", tooOld, repin}},
		"new plugin beside a lock": {[]Package{locked(core, "3.0.10"), locked(file, "0.1.3"), rpm},
			Refusal{"pulp-rpm", tooOld,
				repin + " and add --upgrade pulp-file --upgrade pulpcore"}},
		"core upgrade": {[]Package{anyCore, locked(file, "0.1.3")},
			Refusal{"pulp-file",
				"pulp-file 0.1.3 requires pulpcore >=3.0,<3.1, but the core pulpcore is 3.1.0",
				"pulp-file is locked at 0.1.3; 0.2.0 would fit: add --upgrade pulp-file"}},
		"lock outside the branch": {[]Package{locked(core, "3.1.0")},
			Refusal{"pulpcore",
				`the manifest asks for pulpcore "3.0", but it is locked at 3.1.0`,
				"pulpcore is locked at 3.1.0; 3.0.10 would fit: add --upgrade pulpcore"}},
		"old cluster": {[]Package{requiring("web", oneOf("Kubernetes", ">=1.34", "1.34"), "2.0")},
			Refusal{"web", "web 2.0 requires Kubernetes >=1.34, but Kubernetes is 1.33", ""}},
		"rivals": {[]Package{
			requiring("a", oneOf("c", "<2", "1"), "1"), requiring("b", oneOf("c", ">=2", "2"), "1"),
			{Name: "c", ID: "c", Versions: []string{"2", "1"}}},
			Refusal{"a", "a 1 requires c <2, which cannot be met while b 1 requires c >=2", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Solve(t.Context(), Problem{c.packages, map[string]string{"Kubernetes": "1.33"}})
			if got, ok := errors.AsType[*Refusal](err); !ok || *got != c.want {
				t.Errorf("got  %#v\nwant %#v", err, &c.want)
			}
		})
	}
}

func TestCouldNotCheckIsNotARefusal(t *testing.T) {
	down := errors.New("index is down")
	p := Package{Name: "a", Versions: []string{"2", "1"},
		Requires: func(context.Context, string) ([]Requirement, error) { return nil, down }}
	if _, err := Solve(t.Context(), Problem{Packages: []Package{p}}); !errors.Is(err, down) {
		t.Errorf("failing Requires: got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Solve(ctx, Problem{Packages: []Package{p}}); !errors.Is(err, context.Canceled) {
		t.Errorf("canceled: got %v", err)
	}
	if _, err := newSolver(nil, 1000).solveOrExplain(t.Context(), chain(true, "0")); !errors.Is(err, errTooHard) {
		t.Errorf("out of steps: got %v", err)
	}
	p.Wanted = oneOf("", "3")
	_, err := Solve(t.Context(), Problem{Packages: []Package{p}})
	if r, ok := errors.AsType[*Refusal](err); !ok || r.Nearest != "" {
		t.Errorf("failing only while looking for advice: got %v, want a bare refusal", err)
	}
}
