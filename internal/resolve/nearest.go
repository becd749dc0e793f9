package resolve

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Advice is a courtesy, so it gets little work: these steps, and these calls of
// Requires beyond one for each package.
const (
	nearestSteps = stepLimit / 20
	nearestCalls = 64
)

// A change is a way to loosen a problem.
type change struct {
	repin  string   // the package whose version in the manifest may be rewritten
	unlock []string // the packages that may be upgraded
}

// nearest describes the smallest change it finds that gives a solution:
// upgrades first, then another version in the manifest, then both.
func (s *solver) nearest(ctx context.Context, packages []Package, why *cause) string {
	s.stepsLeft, s.callsLeft = nearestSteps, len(packages)+nearestCalls
	var plugins []string
	for _, p := range packages {
		if p.Locked != "" && !p.Core {
			plugins = append(plugins, p.Name)
		}
	}
	var upgrades, repins, both []change
	for _, name := range why.suspects() {
		if named(packages, name).Locked != "" {
			upgrades = append(upgrades, change{unlock: []string{name}})
		}
		repins = append(repins, change{repin: name})
		if len(plugins) > 0 {
			both = append(both, change{repin: name, unlock: plugins})
		}
	}
	if len(plugins) > 0 {
		upgrades = append(upgrades, change{unlock: plugins})
	}
	for _, c := range slices.Concat(upgrades, repins, both) {
		versions, err := s.try(ctx, packages, c)
		if err != nil {
			return ""
		}
		if versions != nil {
			return advice(packages, why.from.Name, c.repin, versions)
		}
	}
	return ""
}

// try returns a solution under c, or nil. It solves once to find what must
// move, and again with only that moved, which is what the advice will say.
func (s *solver) try(ctx context.Context, packages []Package, c change) (map[string]string, error) {
	loose := slices.Clone(packages)
	for i := range loose {
		p := &loose[i]
		if p.Name == c.repin {
			p.Core, p.Locked, p.Wanted = false, "", Requirement{}
		} else if slices.Contains(c.unlock, p.Name) {
			p.Locked = ""
		}
	}
	found, _, err := s.solve(ctx, loose)
	if found == nil {
		return nil, err
	}
	advised := slices.Clone(packages)
	for i := range advised {
		p := &advised[i]
		version := found[p.Name]
		if p.Locked != version {
			p.Locked = ""
		}
		if p.Name == c.repin {
			p.Wanted = Requirement{Allows: func(v string) bool { return v == version }}
		}
	}
	found, _, err = s.solve(ctx, advised)
	return found, err
}

// advice says how to reach versions, in which the refused artifact fits.
func advice(packages []Package, refused, repin string, versions map[string]string) string {
	var moved []string
	for _, p := range packages {
		if p.Locked != "" && p.Locked != versions[p.Name] {
			moved = append(moved, p.Name)
		}
	}
	slices.Sort(moved)
	upgrade := "add --upgrade " + strings.Join(moved, " --upgrade ")
	fits := release{refused, versions[refused]}.String() + " would fit"

	if repin == "" {
		if len(moved) == 1 {
			p := named(packages, moved[0])
			return fmt.Sprintf("%s is locked at %s; %s would fit: %s", p.Name, p.Locked, versions[p.Name], upgrade)
		}
		return fits + ": " + upgrade
	}
	p := named(packages, repin)
	if repin != refused {
		fits += " with " + release{repin, versions[repin]}.String()
	}
	if p.Wanted.Text != "" && !p.Wanted.allows(versions[repin]) {
		fits += fmt.Sprintf(", which its version %q rules out", p.Wanted.Text)
	}
	fits += fmt.Sprintf(": set the version of %s to %q", repin, versions[repin])
	if len(moved) > 0 {
		fits += " and " + upgrade
	}
	return fits
}

func named(packages []Package, name string) Package {
	return packages[slices.IndexFunc(packages, func(p Package) bool { return p.Name == name })]
}
