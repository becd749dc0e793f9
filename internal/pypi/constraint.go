package pypi

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Constraint is the version that a manifest asks for. The zero value allows any final release.
type Constraint struct {
	specifiers  specifiers
	prereleases bool
}

// ParseConstraint reads a manifest's version. Empty is any; "3" and "3.0" are branches;
// "3.0.2", "3.0rc1", "=3.0" and "==3.0" are exact; all else is PEP 440 specifiers.
// Pre-releases are allowed only if the text names one, other than to exclude it with !=.
func ParseConstraint(text string) (Constraint, error) {
	all, err := parseSpecifiers(expandShorthand(strings.TrimSpace(text)))
	if err != nil {
		return Constraint{}, fmt.Errorf("version %q: %w; write a branch (3.0), a version (3.0.2) or a range (>=3.0,<4)", text, err)
	}
	return Constraint{all, slices.ContainsFunc(all, func(s specifier) bool {
		return s.operator != "!=" && s.bound.isPrerelease()
	})}, nil
}

// expandShorthand turns the forms that only a manifest has into specifiers.
func expandShorthand(text string) string {
	v, bare := parseVersion(strings.TrimSuffix(text, ".*"))
	switch {
	case bare && v.isBase() && len(v.release) < 3:
		return "==" + strings.TrimSuffix(text, ".*") + ".*"
	case bare:
		return "==" + text
	case strings.HasPrefix(text, "=") && !strings.HasPrefix(text, "=="):
		return "=" + text
	}
	return text
}

// Allows reports whether version is a PEP 440 version that meets c.
func (c Constraint) Allows(version string) bool {
	v, ok := parseVersion(version)
	return ok && (c.prereleases || !v.isPrerelease()) && c.specifiers.allow(v, version)
}

// Exact reports whether c names one version.
func (c Constraint) Exact() bool {
	return slices.ContainsFunc(c.specifiers, func(s specifier) bool {
		return s.operator == "===" || s.operator == "==" && !s.wildcard
	})
}

// specifier is one PEP 440 clause, such as >=3.0.
type specifier struct {
	operator string
	text     string // the bound as written, which is what === compares
	bound    version
	wildcard bool
}

type specifiers []specifier

var specifierSyntax = regexp.MustCompile(`^(===|==|!=|~=|<=|>=|<|>)\s*(\S+)$`)

func parseSpecifiers(text string) (specifiers, error) {
	var all specifiers
	for clause := range strings.SplitSeq(text, ",") {
		if clause = strings.TrimSpace(clause); clause == "" {
			continue
		}
		s, err := parseSpecifier(clause)
		if err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	if len(all) == 0 && strings.Contains(text, ",") {
		return nil, fmt.Errorf("%.80q names no version", text)
	}
	return all, nil
}

func parseSpecifier(clause string) (specifier, error) {
	m := specifierSyntax.FindStringSubmatch(clause)
	if m == nil {
		return specifier{}, fmt.Errorf("%.80q is not an operator and a version", clause)
	}
	s := specifier{operator: m[1]}
	s.text, s.wildcard = strings.CutSuffix(m[2], ".*")
	var ok bool
	s.bound, ok = parseVersion(s.text)
	equality := s.operator == "==" || s.operator == "!="
	switch {
	case !ok:
		return s, fmt.Errorf("%.80q is not a PEP 440 version", m[2])
	case s.wildcard && (!equality || !s.bound.isBase()):
		return s, fmt.Errorf("in %.80q, .* needs == or != and plain numbers", clause)
	case s.bound.local != nil && !equality && s.operator != "===":
		return s, fmt.Errorf("in %.80q, a local version needs == or !=", clause)
	case s.operator == "~=" && len(s.bound.release) < 2:
		return s, fmt.Errorf("in %.80q, ~= needs a version of two parts or more", clause)
	}
	return s, nil
}

// allow reports whether v, written as text, meets every specifier.
func (all specifiers) allow(v version, text string) bool {
	return !slices.ContainsFunc(all, func(s specifier) bool { return !s.allows(v, text) })
}

func (s specifier) allows(v version, text string) bool {
	order, sameBase := v.comparePublic(s.bound), v.compareBase(s.bound) == 0
	switch s.operator {
	case "==":
		return s.matches(v)
	case "!=":
		return !s.matches(v)
	case "~=":
		return order >= 0 && v.within(s.bound, len(s.bound.release)-1)
	case "<=":
		return order <= 0
	case ">=":
		return order >= 0
	case "<": // <3.1 keeps out 3.1rc1.
		return order < 0 && (!sameBase || !v.isPrerelease() || s.bound.isPrerelease())
	case ">": // >3.1 keeps out 3.1.post1.
		return order > 0 && (!sameBase || v.post == noPost || s.bound.post != noPost)
	}
	return strings.EqualFold(text, s.text)
}

func (s specifier) matches(v version) bool {
	switch {
	case s.wildcard:
		return v.within(s.bound, len(s.bound.release))
	case s.bound.local == nil:
		return v.comparePublic(s.bound) == 0
	}
	return v.compare(s.bound) == 0
}
