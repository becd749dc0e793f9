package rbac

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"
	"sync"
)

const (
	apiGroup           = "rbac.authorization.k8s.io"
	namespacedRole     = "Role"
	clusterRole        = "ClusterRole"
	roleBinding        = "RoleBinding"
	clusterRoleBinding = "ClusterRoleBinding"

	userKind      = "User"
	groupKind     = "Group"
	accountKind   = "ServiceAccount"
	accountPrefix = "system:serviceaccount:"
)

// IsRBAC reports whether objects of this API group and kind are roles or bindings.
func IsRBAC(group, kind string) bool {
	return group == apiGroup && (kind == namespacedRole || kind == clusterRole || kind == roleBinding || kind == clusterRoleBinding)
}

// World is the roles and bindings of one side of a comparison. It is not safe for concurrent use.
type World struct {
	roles       map[ref]role
	bindings    map[ref]binding
	aggregators map[ref][]ref                 // by the role that they take in
	bound       map[ref]map[holder]bool       // by role
	held        map[holder]func() permissions // each worked out on first use

	spent float64 // permissions, against the limit
	err   error   // the limit that it has passed
}

// ref names a role or a binding.
type ref struct{ kind, namespace, name string }

func newRef(kind, namespace, name string) ref {
	if kind == clusterRole || kind == clusterRoleBinding {
		namespace = ""
	}
	return ref{kind, namespace, name}
}

// holder is a subject in one namespace or, if scope is empty, in the whole cluster.
type holder struct{ kind, namespace, name, scope string }

type role struct {
	allows      permissions
	labels      map[string]string
	aggregation *aggregation
}

type binding struct {
	role    ref
	holders map[holder]bool
}

// object is the fields that matter of all four kinds.
type object struct {
	Metadata struct {
		Name      string            `json:"name"`
		Namespace string            `json:"namespace"`
		Labels    map[string]string `json:"labels"`
	} `json:"metadata"`
	Rules       []rule       `json:"rules"`
	Aggregation *aggregation `json:"aggregationRule"`
	RoleRef     reference    `json:"roleRef"`
	Subjects    []reference  `json:"subjects"`
}

type reference struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// NewWorld indexes the roles and bindings among objects, which are decoded JSON with metadata.namespace filled in.
// It passes over other objects, and fields of the wrong type. Of two objects with one name, the later counts.
func NewWorld(objects []map[string]any) *World {
	w := &World{
		roles: map[ref]role{}, bindings: map[ref]binding{}, aggregators: map[ref][]ref{},
		bound: map[ref]map[holder]bool{}, held: map[holder]func() permissions{},
	}
	roles := map[ref]object{}
	for _, fields := range objects {
		kind, _ := fields["kind"].(string)
		apiVersion, _ := fields["apiVersion"].(string)
		if group, _, _ := strings.Cut(apiVersion, "/"); !IsRBAC(group, kind) {
			continue
		}
		data, err := json.Marshal(fields)
		if err != nil {
			continue
		}
		var o object
		_ = json.Unmarshal(data, &o) // A field of the wrong type stays empty, and the rest are still read.
		if id := newRef(kind, o.Metadata.Namespace, o.Metadata.Name); kind == namespacedRole || kind == clusterRole {
			roles[id] = o
		} else {
			w.bindings[id] = o.binding(id)
		}
	}
	for id, o := range roles {
		if !o.aggregates(id) {
			w.spendOn(o.Rules)
		}
	}
	if w.err != nil {
		return w
	}
	for id, o := range roles {
		w.roles[id] = o.role(id)
	}
	w.aggregate()
	w.index()
	return w
}

func (o object) aggregates(id ref) bool { return id.kind == clusterRole && o.Aggregation != nil }

func (o object) role(id ref) role {
	r := role{allows: permissions{}, labels: o.Metadata.Labels}
	if o.aggregates(id) {
		r.aggregation = o.Aggregation // Its rules are the controller's to overwrite.
		return r
	}
	for _, rule := range o.Rules {
		r.allows.add(rule)
	}
	r.allows = r.allows.within(id.namespace)
	return r
}

func (o object) binding(id ref) binding {
	b := binding{role: newRef(o.RoleRef.Kind, id.namespace, o.RoleRef.Name), holders: map[holder]bool{}}
	for _, s := range o.Subjects {
		h := holder{kind: s.Kind, name: s.Name, scope: id.namespace}
		if s.Kind == accountKind {
			h.namespace = cmp.Or(s.Namespace, id.namespace)
		}
		// This is a service account under its user name.
		if account, ok := strings.CutPrefix(s.Name, accountPrefix); ok && s.Kind == userKind {
			if namespace, name, ok := strings.Cut(account, ":"); ok {
				h.kind, h.namespace, h.name = accountKind, namespace, name
			}
		}
		if h.name != "" {
			b.holders[h] = true
		}
	}
	return b
}

func (w *World) index() {
	for _, b := range w.bindings {
		if w.bound[b.role] == nil {
			w.bound[b.role] = map[holder]bool{}
		}
		maps.Copy(w.bound[b.role], b.holders)
	}
	roles := map[holder][]ref{}
	for id, holders := range w.bound {
		for h := range holders {
			roles[h] = append(roles[h], id)
		}
	}
	for h, ids := range roles {
		w.held[h] = sync.OnceValue(func() permissions {
			if len(ids) == 1 { // Thousands may hold one large role.
				return w.roles[ids[0]].allows
			}
			all := permissions{}
			for _, id := range ids {
				if allows := w.roles[id].allows; w.spend(float64(len(allows))) {
					maps.Copy(all, allows)
				}
			}
			return all
		})
	}
}

// holdings returns all that h may do in its scope, in its own name or through the groups that Kubernetes always puts it in.
func (w *World) holdings(h holder) []permissions {
	identities := []holder{h}
	if h.kind == accountKind {
		identities = append(identities, holder{kind: groupKind, name: "system:serviceaccounts"},
			holder{kind: groupKind, name: "system:serviceaccounts:" + h.namespace})
	}
	if h.kind != groupKind && h.name != "system:anonymous" {
		identities = append(identities, holder{kind: groupKind, name: "system:authenticated"})
	}
	var all []permissions
	for _, identity := range identities {
		for _, identity.scope = range []string{h.scope, ""} {
			if held := w.held[identity]; held != nil {
				all = append(all, held())
			}
		}
	}
	return all
}
