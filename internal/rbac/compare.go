package rbac

import (
	"cmp"
	"maps"
	"slices"
)

// Compare says what becomes of the permissions that one role or binding gives. Either world may lack it.
// A subject neither gains nor loses what it holds on the other side by another binding.
// Every list is sorted, and Gained and Lost are never nil. Once a world has passed a limit, every comparison with it fails.
func Compare(from, to *World, kind, namespace, name string) (Change, error) {
	if err := cmp.Or(from.err, to.err); err != nil {
		return Change{}, err
	}
	id, oneWay := newRef(kind, namespace, name), bindingGains
	if kind == namespacedRole || kind == clusterRole {
		oneWay = roleGains
	}
	gained, lost := oneWay(from, to, id), oneWay(to, from, id) // A loss is a gain on the way back.
	if err := cmp.Or(from.err, to.err); err != nil {
		return Change{}, err
	}

	c := Change{Gained: gained.all.list(), Lost: lost.all.list()}
	changed := maps.Clone(gained.by)
	maps.Copy(changed, lost.by)
	for h := range changed {
		c.Subjects = append(c.Subjects, h.subject(gained.by[h], lost.by[h]))
	}
	c.Subjects = slices.Concat(c.Subjects, gained.notes("is bound to it"), lost.notes("is no longer bound to it"))
	slices.SortFunc(c.Subjects, func(a, b Subject) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Role, b.Role))
	})
	return c, nil
}

// gains is one direction of a Change.
type gains struct {
	all     permissions
	by      map[holder]permissions
	unknown map[holder]ref // who is newly bound to a role whose rules are not all known
	idle    map[holder]ref // who joins a binding that stays, and gains nothing by it
}

// give records what h gets from offered that it did not hold before.
func (g gains) give(h holder, offered permissions, before *World) {
	if !before.spend(float64(len(offered))) {
		return
	}
	if fresh := offered.within(h.scope).without(before.holdings(h)...); len(fresh) > 0 {
		g.by[h] = fresh
	}
}

func roleGains(from, to *World, id ref) gains {
	allows := to.roles[id].allows
	g := gains{all: allows.without(from.roles[id].allows), by: map[holder]permissions{}}
	for _, via := range append([]ref{id}, to.aggregators[id]...) {
		offered := allows.without(from.roles[via].allows)
		if len(offered) == 0 {
			continue
		}
		for h := range to.bound[via] {
			if from.bound[via][h] { // Otherwise the change is the binding's.
				g.give(h, offered, from)
			}
		}
	}
	return g
}

func bindingGains(from, to *World, id ref) gains {
	g := gains{all: permissions{}, by: map[holder]permissions{}, unknown: map[holder]ref{}, idle: map[holder]ref{}}
	before, after := from.bindings[id], to.bindings[id]
	r, known := to.roles[after.role]
	if !known {
		r, known = from.roles[after.role] // A bundle may bind a role that only the cluster holds.
	}
	for h := range after.holders {
		if before.role == after.role && before.holders[h] {
			continue
		}
		g.give(h, r.allows, from)
		maps.Copy(g.all, g.by[h])
		if (!known || r.aggregation != nil && len(r.allows) == 0) && !from.bound[after.role][h] {
			g.unknown[h] = after.role
		} else if before.role == after.role && len(g.by[h]) == 0 {
			g.idle[h] = after.role
		}
	}
	return g
}

func (g gains) notes(what string) []Subject {
	var subjects []Subject
	for h, id := range g.unknown {
		s := h.subject(nil, nil)
		s.Role, s.Note = id.kind+"/"+id.name, what+"; its rules are not known"
		if why := roleDangers[id.name]; why != "" && id.kind == clusterRole {
			s.Note = what + "; the role is dangerous: " + why
		}
		subjects = append(subjects, s)
	}
	for h, id := range g.idle {
		s := h.subject(nil, nil)
		s.Role, s.Note = id.kind+"/"+id.name, what+" by this binding, which changes no permission"
		subjects = append(subjects, s)
	}
	return subjects
}

func (h holder) subject(gained, lost permissions) Subject {
	return Subject{Kind: h.kind, Namespace: h.namespace, Name: h.name, Scope: h.scope, Gained: gained.list(), Lost: lost.list()}
}
