package diff

import (
	"cmp"
	"maps"
	"slices"

	"github.com/larder-cache/larder/internal/rbac"
)

// Compare returns the objects that differ, sorted by ID. Of one ID twice on a side the last counts.
// It changes neither side.
func Compare(from, to Side) []Change {
	if !slices.ContainsFunc(slices.Concat(from.Objects, to.Objects), func(o Object) bool { return o.Live }) { // A cluster knows better.
		scopes := DefinedScopes(slices.Concat(from.Objects, to.Objects))
		from.Objects, to.Objects = scopes.applied(from.Objects), scopes.applied(to.Objects)
	}
	known := liveSchemas(slices.Concat(from.Context, from.Objects, to.Context, to.Objects))
	before, after := byID(from.Objects), byID(to.Objects)
	fromWorld, toWorld := from.world(), to.world()
	unknown := map[ID]string{}
	maps.Copy(unknown, to.Unknown)
	maps.Copy(unknown, from.Unknown)

	ids := slices.Collect(maps.Keys(unknown))
	ids = slices.AppendSeq(slices.AppendSeq(ids, maps.Keys(before)), maps.Keys(after))
	slices.SortFunc(ids, compareIDs)

	changes := []Change{}
	for _, id := range slices.Compact(ids) {
		a, b := before[id], after[id]
		change := Change{ID: id, Action: Changed, Fields: []Field{}}
		reason, unread := unknown[id]
		if !unread && a == nil {
			reason, unread = from.unreadKind(id)
		}
		if !unread && b == nil {
			reason, unread = to.unreadKind(id)
		}
		switch {
		case unread:
			change.Action, change.Reason = Unknown, reason
		case a == nil:
			change.Action, change.Fields = Added, topLevelFields(id, nil, normalize(id, b.Body))
		case b == nil:
			change.Action, change.Fields = Removed, topLevelFields(id, normalize(id, a.Body), nil)
		default:
			change.Fields = changedFields(a, b, known)
		}
		if !unread && rbac.IsRBAC(id.Group, id.Kind) {
			var err error
			if change.RBAC, err = rbac.Compare(fromWorld, toWorld, id.Kind, id.Namespace, id.Name); err != nil {
				change.Action, change.Reason, change.Fields = Unknown, err.Error(), []Field{}
			}
		}
		if change.Action != Changed || len(change.Fields) > 0 || !change.RBAC.Empty() {
			changes = append(changes, withEmptyLists(change))
		}
	}
	return changes
}

// withEmptyLists keeps null out of the JSON where it promises a list.
func withEmptyLists(c Change) Change {
	if c.RBAC.Gained == nil {
		c.RBAC.Gained = []rbac.Permission{}
	}
	if c.RBAC.Lost == nil {
		c.RBAC.Lost = []rbac.Permission{}
	}
	return c
}

func compareIDs(a, b ID) int {
	return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind),
		cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

func byID(objects []Object) map[ID]*Object {
	index := make(map[ID]*Object, len(objects))
	for i := range objects {
		index[objects[i].ID] = &objects[i]
	}
	return index
}

// unreadKind reports whether s could not list id's kind or its whole group, in id's namespace or at all.
func (s Side) unreadKind(id ID) (reason string, unread bool) {
	for _, kind := range []string{id.Kind, ""} {
		for _, namespace := range []string{id.Namespace, ""} {
			if reason, unread = s.Unknown[ID{Group: id.Group, Kind: kind, Namespace: namespace}]; unread {
				return reason, true
			}
		}
	}
	return "", false
}

// world returns the roles and bindings of s, each with the name and namespace of its ID.
func (s Side) world() *rbac.World {
	all := slices.Concat(s.Context, s.Objects)
	last := byID(all)
	var bodies []map[string]any
	for i, o := range all {
		if !rbac.IsRBAC(o.Group, o.Kind) || last[o.ID] != &all[i] {
			continue
		}
		body, metadata := map[string]any{"apiVersion": o.Group + "/v1"}, map[string]any{}
		maps.Copy(body, o.Body)
		maps.Copy(metadata, asMap(o.Body["metadata"]))
		metadata["namespace"], metadata["name"] = o.Namespace, o.Name
		body["kind"], body["metadata"] = o.Kind, metadata
		bodies = append(bodies, body)
	}
	return rbac.NewWorld(bodies)
}

func topLevelFields(id ID, from, to map[string]any) []Field {
	w := walker{id: id, fields: []Field{}}
	for _, key := range keysOfBoth(from, to) {
		w.report(place{}.field(key), from[key], to[key])
	}
	return w.fields
}

func changedFields(from, to *Object, known schemas) []Field {
	w := walker{id: from.ID, fields: []Field{}}
	a, b := normalize(w.id, from.Body), normalize(w.id, to.Body)
	var root place
	switch {
	case from.Live && to.Live:
		dropAllocated(w.id, a)
		dropAllocated(w.id, b)
	case from.Live:
		w.onlyFromLive, root = true, liveRoot(from, known)
	case to.Live:
		w.onlyToLive, root = true, liveRoot(to, known)
	}
	w.compareMaps(root, a, b)
	return w.fields
}

// liveRoot is the top of an object that only one side has from a cluster.
func liveRoot(o *Object, known schemas) place {
	applied, claimed := ownership(o)
	return place{applied: applied, claimed: claimed, schema: known.of(o)}
}
