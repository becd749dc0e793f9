package rbac

import (
	"cmp"
	"slices"
	"strings"
)

const (
	wildcard = "*"
	// nameless stands for an empty entry of resourceNames, which matches only requests that name no object.
	nameless = `""`
)

// permissions is a set. Its members have no Danger.
type permissions map[Permission]bool

type rule struct {
	Groups    []string `json:"apiGroups"`
	Resources []string `json:"resources"`
	Names     []string `json:"resourceNames"`
	URLs      []string `json:"nonResourceURLs"`
	Verbs     []string `json:"verbs"`
}

// add expands r into s.
func (s permissions) add(r rule) {
	names := []string{""}
	if len(r.Names) > 0 {
		names = nil
		for _, name := range r.Names {
			names = append(names, cmp.Or(name, nameless))
		}
	}
	for _, verb := range r.Verbs {
		for _, url := range r.URLs {
			if strings.HasSuffix(url, wildcard) {
				url = strings.TrimRight(url, wildcard) + wildcard
			}
			if url != "" {
				s[Permission{URL: url, Verb: verb}] = true
			}
		}
		for _, group := range r.Groups {
			for _, resource := range r.Resources {
				for _, name := range names {
					s[Permission{Group: group, Resource: resource, Name: name, Verb: verb}] = true
				}
			}
		}
	}
}

// covers reports whether s allows every request that p does.
func (s permissions) covers(p Permission) bool { return s[p] || s.hasWider(p) }

// hasWider reports whether a member other than p covers p. Few permissions can, so it looks those up and never scans s.
func (s permissions) hasWider(p Permission) bool {
	has := func(q Permission) bool {
		anyVerb := q
		anyVerb.Verb = wildcard
		return q != p && s[q] || anyVerb != p && s[anyVerb]
	}
	if p.URL != "" {
		for end := range len(p.URL) + 1 {
			if has(Permission{URL: p.URL[:end] + wildcard, Verb: p.Verb}) {
				return true
			}
		}
		return has(p)
	}
	resources := []string{p.Resource, wildcard}
	if _, subresource, ok := strings.Cut(p.Resource, "/"); ok {
		resources = append(resources, "*/"+subresource)
	}
	for _, group := range []string{p.Group, wildcard} {
		for _, resource := range resources {
			for _, name := range []string{p.Name, ""} {
				if has(Permission{Group: group, Resource: resource, Name: name, Verb: p.Verb}) {
					return true
				}
			}
		}
	}
	return false
}

// without returns the members of s that none of others covers.
func (s permissions) without(others ...permissions) permissions {
	rest := permissions{}
	for p := range s {
		if !slices.ContainsFunc(others, func(o permissions) bool { return o.covers(p) }) {
			rest[p] = true
		}
	}
	return rest
}

// within returns what s gives in scope. A URL is in no namespace, so only the whole cluster has any.
func (s permissions) within(scope string) permissions {
	given := make(permissions, len(s))
	for p := range s {
		if scope == "" || p.URL == "" {
			given[p] = true
		}
	}
	return given
}

// list returns s sorted and flagged, less the members that others cover. It is never nil.
func (s permissions) list() []Permission {
	list := []Permission{}
	for p := range s {
		if !s.hasWider(p) {
			p.Danger = danger(p)
			list = append(list, p)
		}
	}
	slices.SortFunc(list, func(a, b Permission) int {
		return cmp.Or(cmp.Compare(a.URL, b.URL), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource),
			cmp.Compare(a.Name, b.Name), cmp.Compare(a.Verb, b.Verb))
	})
	return list
}
