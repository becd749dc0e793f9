package resolve

import (
	"fmt"
	"slices"
	"strings"
)

// A Refusal is the error when no versions fit.
type Refusal struct {
	Artifact string
	// Reason is a sentence, without a full stop, that names the artifact, the constraint and who imposes it.
	Reason string
	// Nearest is a sentence with a change that has been shown to work, or ""
	// if a short search found none.
	Nearest string
}

func (r *Refusal) Error() string {
	if r.Nearest == "" {
		return r.Reason
	}
	return r.Reason + "; " + r.Nearest
}

// A cause is the requirement that a nogood is blamed on.
type cause struct {
	from        Package
	version     string // of from; "" if it has no candidate at all
	requirement Requirement
	target      *variable // nil if the requirement is on something fixed
	given       string    // the version of that fixed thing
	rival       *cause    // another package's requirement that shares the blame
}

// unavailable returns a cause if the manifest and the lock leave p no version.
func unavailable(p Package) *cause {
	if slices.ContainsFunc(p.Versions, p.admits) {
		return nil
	}
	return &cause{from: p}
}

// with returns the cause of a dead end that both c and other lead to.
func (c *cause) with(other *cause) *cause {
	if c == nil {
		return other
	}
	if c.rival != nil || other.from.Name == c.from.Name {
		return c
	}
	both := *c
	both.rival = other
	return &both
}

// suspects returns the names of the packages that c speaks of.
func (c *cause) suspects() []string {
	var names []string
	for _, each := range []*cause{c, c.rival} {
		if each == nil {
			continue
		}
		if !slices.Contains(names, each.from.Name) {
			names = append(names, each.from.Name)
		}
		if each.target != nil && !slices.Contains(names, each.target.Name) {
			names = append(names, each.target.Name)
		}
	}
	return names
}

func (c *cause) refusal() *Refusal {
	if c.version == "" {
		return noCandidate(c.from)
	}
	return &Refusal{Artifact: c.from.Name, Reason: c.demand() + ", " + c.obstacle()}
}

func (c *cause) release() release { return release{c.from.Name, c.version} }

func (c *cause) constraint() string {
	return strings.TrimSpace(c.requirement.On + " " + c.requirement.Text)
}

func (c *cause) demand() string { return fmt.Sprintf("%s requires %s", c.release(), c.constraint()) }

// obstacle is the clause that says why the demand cannot be met.
func (c *cause) obstacle() string {
	t, allows := c.target, c.requirement.allows
	wanted := func(version string) bool { return allows(version) && t.Wanted.allows(version) }
	switch {
	case t == nil:
		return fmt.Sprintf("but %s is %s", c.requirement.On, c.given)
	case t.settled != "":
		return fmt.Sprintf("but the core %s is %s", t.Name, t.settled)
	case !slices.ContainsFunc(t.Versions, allows):
		return fmt.Sprintf("but %s has no such version", t.Name)
	case t.Locked != "":
		return fmt.Sprintf("but %s is locked at %s", t.Name, t.Locked)
	case !slices.ContainsFunc(t.Versions, wanted):
		return "but the manifest asks for " + asked(t.Package)
	case c.rival != nil:
		return "which cannot be met while " + c.rival.demand()
	default:
		return fmt.Sprintf("but no such version of %s fits the other requirements", t.Name)
	}
}

// asked describes what the manifest wants of p.
func asked(p Package) string {
	if p.Wanted.Text == "" {
		return "the default versions of " + p.Name
	}
	return fmt.Sprintf("%s %q", p.Name, p.Wanted.Text)
}

func noCandidate(p Package) *Refusal {
	r := &Refusal{Artifact: p.Name}
	switch {
	case p.Locked == "":
		r.Reason = fmt.Sprintf("the manifest asks for %s, but there is no such version", asked(p))
	case slices.Contains(p.Versions, p.Locked):
		r.Reason = fmt.Sprintf("the manifest asks for %s, but it is locked at %s", asked(p), p.Locked)
	default:
		r.Reason = fmt.Sprintf("the lock holds %s at %s, but there is no such version", p.Name, p.Locked)
	}
	return r
}
