// Package resolve chooses one version of each package so that every
// requirement holds, or says why it cannot. It knows no package, ecosystem or
// version syntax: versions are opaque strings in the caller's order, and
// constraints are the caller's functions.
package resolve

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// A Requirement limits the versions of something else.
type Requirement struct {
	// On is the ID of a package or a key of [Problem.Fixed]. A requirement on
	// anything else is passed over: no unlisted dependency is ever added.
	On string
	// Text is the constraint as people write it, without the name: ">=3.1".
	Text string
	// Allows reports whether a version meets the constraint. Nil allows all.
	Allows func(version string) bool
}

func (r Requirement) allows(version string) bool { return r.Allows == nil || r.Allows(version) }

// A Package is an artifact that needs a version.
type Package struct {
	// Name is unique, and is used in messages and results.
	Name string
	// ID is what requirements call the package, or "" if none can. Packages
	// that share an ID must each meet the requirements on it.
	ID string
	// Core packages are chosen first, and no other package moves them.
	Core bool
	// Versions lists every version, newest first, Locked included.
	Versions []string
	// Wanted is the manifest's own constraint. Its On is not used.
	Wanted Requirement
	// Locked, if set, is the only version that the package may have.
	Locked string
	// Requires may be costly, so it is called only for a version that is being
	// tried, and at most once for each. Nil requires nothing.
	Requires func(ctx context.Context, version string) ([]Requirement, error)
}

// A Problem is a list of packages and the facts that they must fit.
type Problem struct {
	Packages []Package
	// Fixed holds versions that are given, such as "Kubernetes": "1.33".
	Fixed map[string]string
}

// stepLimit bounds the work of one Solve, as the problem is NP-complete.
// A step is one look at one nogood or version.
const stepLimit = 200_000_000

var errTooHard = errors.New("gave up looking for versions that fit: narrow the version of some artifacts")

// Solve returns the version of each package, by name.
//
// The cores are chosen first, as if nothing else were listed. Then each other
// package, in order of name, gets the newest version that leaves a solution.
//
// The error is a [*Refusal] only when no versions fit. An error of Requires or
// ctx is returned as it is.
func Solve(ctx context.Context, p Problem) (map[string]string, error) {
	return newSolver(p.Fixed, stepLimit).solveOrExplain(ctx, p.Packages)
}

// A release is one version of one package.
type release struct{ name, version string }

func (r release) String() string { return r.name + " " + r.version }

// A solver holds what the searches of one Solve share.
type solver struct {
	fixed     map[string]string
	required  map[release][]Requirement
	stepsLeft int
	callsLeft int // of Requires; negative for no limit
}

func newSolver(fixed map[string]string, steps int) *solver {
	return &solver{fixed: fixed, required: map[release][]Requirement{}, stepsLeft: steps, callsLeft: -1}
}

func (s *solver) solveOrExplain(ctx context.Context, packages []Package) (map[string]string, error) {
	versions, why, err := s.solve(ctx, packages)
	if why == nil {
		return versions, err
	}
	refusal := why.refusal()
	refusal.Nearest = s.nearest(ctx, packages, why)
	return nil, refusal
}

// solve returns exactly one of a solution, the cause of there being none, and
// an error.
func (s *solver) solve(ctx context.Context, packages []Package) (map[string]string, *cause, error) {
	var cores, others []Package
	byName := func(a, b Package) int { return cmp.Compare(a.Name, b.Name) }
	for _, p := range slices.SortedFunc(slices.Values(packages), byName) {
		if why := unavailable(p); why != nil {
			return nil, why, nil
		}
		if p.Core {
			cores = append(cores, p)
		} else {
			others = append(others, p)
		}
	}
	settled, why, err := newSearch(s, cores, nil).run(ctx)
	if why != nil || err != nil {
		return nil, why, err
	}
	return newSearch(s, slices.Concat(cores, others), settled).run(ctx)
}

func (s *solver) requirements(ctx context.Context, p Package, version string) ([]Requirement, error) {
	key := release{p.Name, version}
	if known, ok := s.required[key]; ok || p.Requires == nil {
		return known, nil
	}
	if s.callsLeft == 0 {
		return nil, errTooHard
	}
	s.callsLeft--
	found, err := p.Requires(ctx, version)
	if err != nil {
		return nil, err
	}
	s.required[key] = found
	return found, nil
}

// admits reports whether the manifest and the lock leave version open.
func (p Package) admits(version string) bool {
	return (p.Locked == "" || p.Locked == version) && p.Wanted.allows(version)
}
