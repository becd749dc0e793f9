package resolve

import (
	"context"
	"slices"
)

// A variable is a package during one search.
type variable struct {
	Package
	settled    string    // the version of a core that is already chosen
	candidates bitset    // what the manifest, the lock and settled leave open
	loaded     bitset    // versions whose requirements have become nogoods
	nogoods    []*nogood // those whose last term is about this package
	later      []int     // later levels that a loaded version constrains
	chosen     int
}

// A search is a depth-first search with forward checking, backjumping and
// nogood learning. A package's level is its place in vars. Levels and versions
// are tried in order, and only what holds no solution is skipped, so the first
// solution is the one that [Solve] promises.
type search struct {
	*solver
	vars []*variable
	byID map[string][]int
}

func newSearch(shared *solver, packages []Package, settled map[string]string) *search {
	s := &search{solver: shared, byID: map[string][]int{}}
	for level, p := range packages {
		v := &variable{Package: p, settled: settled[p.Name], loaded: newBitset(len(p.Versions)), chosen: none}
		v.candidates = matching(p.Versions, func(version string) bool {
			return (v.settled == "" || v.settled == version) && p.admits(version)
		})
		s.vars = append(s.vars, v)
		if p.ID != "" {
			s.byID[p.ID] = append(s.byID[p.ID], level)
		}
	}
	return s
}

func (s *search) run(ctx context.Context) (map[string]string, *cause, error) {
	dead, err := s.extend(ctx, 0)
	if err != nil {
		return nil, nil, err
	}
	if dead != nil {
		return nil, dead.cause, nil
	}
	versions := make(map[string]string, len(s.vars))
	for _, v := range s.vars {
		versions[v.Name] = v.Versions[v.chosen]
	}
	return versions, nil, nil
}

// extend chooses a version at level and all later ones. If it cannot, it
// returns a nogood that the earlier choices make true.
func (s *search) extend(ctx context.Context, level int) (*nogood, error) {
	if level == len(s.vars) {
		return nil, ctx.Err()
	}
	v := s.vars[level]
	d := newDomain(v)
	for {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if s.stepsLeft--; s.stepsLeft < 0 {
			return nil, errTooHard
		}
		if dead := s.narrow(d); dead != nil {
			return dead, nil
		}
		newest := d.open.first()
		if !v.loaded.has(newest) {
			if err := s.load(ctx, level, newest); err != nil {
				return nil, err
			}
			continue
		}
		v.chosen = newest
		dead := s.lookAhead(v)
		if dead == nil {
			var err error
			if dead, err = s.extend(ctx, level+1); dead == nil {
				return nil, err
			}
		}
		v.chosen = none
		if dead.level() != level {
			return dead, nil // no other version of this package would help
		}
		v.nogoods = append(v.nogoods, dead)
	}
}

// lookAhead returns a nogood if the choices so far leave no version of some
// package that v constrains.
func (s *search) lookAhead(v *variable) *nogood {
	for _, level := range v.later {
		if dead := s.narrow(newDomain(s.vars[level])); dead != nil {
			return dead
		}
	}
	return nil
}

// A domain is what is left of a package's candidates under the present choices.
type domain struct {
	of     *variable
	open   bitset
	seen   int       // how many of the package's nogoods have been applied
	active []*nogood // those of them whose premises are true
}

func newDomain(v *variable) *domain { return &domain{of: v, open: slices.Clone(v.candidates)} }

// narrow applies the nogoods that d has not seen. If no version is left, it
// returns the nogood that says why.
func (s *search) narrow(d *domain) *nogood {
	for _, n := range d.of.nogoods[d.seen:] {
		s.stepsLeft--
		if s.allTrue(n.premises()) {
			d.open.remove(n.excluded())
			d.active = append(d.active, n)
		}
	}
	d.seen = len(d.of.nogoods)
	if d.open.first() != none {
		return nil
	}
	return deadEnd(d.of, d.active)
}

func (s *search) allTrue(terms []term) bool {
	for _, t := range terms {
		if chosen := s.vars[t.level].chosen; chosen == none || !t.versions.has(chosen) {
			return false
		}
	}
	return true
}

// load turns the requirements of one version into nogoods.
func (s *search) load(ctx context.Context, level, index int) error {
	v := s.vars[level]
	version := v.Versions[index]
	requirements, err := s.requirements(ctx, v.Package, version)
	if err != nil {
		return err
	}
	v.loaded.add(index)
	self := term{level, only(len(v.Versions), index)}
	for _, r := range requirements {
		if given, ok := s.fixed[r.On]; ok && !r.allows(given) {
			s.forbid(&cause{from: v.Package, version: version, requirement: r, given: given}, self)
		}
		for _, on := range s.byID[r.On] {
			target := s.vars[on]
			why := &cause{from: v.Package, version: version, requirement: r, target: target}
			other := term{on, matching(target.Versions, func(w string) bool { return !r.allows(w) })}
			s.stepsLeft -= len(target.Versions)
			switch {
			case other.versions.intersection(target.candidates).first() == none:
				// Every candidate meets it.
			case on < level:
				s.forbid(why, other, self)
			case on > level:
				s.forbid(why, self, other)
				if !slices.Contains(v.later, on) {
					v.later = append(v.later, on)
				}
			case other.versions.has(index):
				s.forbid(why, self)
			}
		}
	}
	return nil
}

func (s *search) forbid(why *cause, terms ...term) {
	n := &nogood{terms: terms, cause: why}
	v := s.vars[n.level()]
	v.nogoods = append(v.nogoods, n)
}
