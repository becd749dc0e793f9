// Package rbac says what a change to Kubernetes roles and bindings lets whom do. It works on decoded objects,
// and knows nothing of where they came from or how its findings are shown.
package rbac

// Permission is one verb on one resource, or on one URL. An empty Name means every name.
type Permission struct {
	Group    string `json:"group"`
	Resource string `json:"resource"`
	Name     string `json:"name"`
	Verb     string `json:"verb"`
	URL      string `json:"url,omitempty"`
	// Danger says why the permission deserves a second look, if it does.
	Danger string `json:"danger,omitempty"`
}

// Change is what becomes of the permissions that one role or binding gives.
type Change struct {
	Gained   []Permission `json:"gained"`
	Lost     []Permission `json:"lost"`
	Subjects []Subject    `json:"subjects,omitempty"`
}

// Empty reports whether nothing changes.
func (c Change) Empty() bool { return len(c.Gained)+len(c.Lost)+len(c.Subjects) == 0 }

// Subject is what one user, group or service account gains and loses.
type Subject struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Scope is the namespace in which the permissions hold. Empty means the whole cluster.
	Scope  string       `json:"scope,omitempty"`
	Gained []Permission `json:"gained"`
	Lost   []Permission `json:"lost"`
	// Role and Note stand in for the permissions of a role whose rules are not known, or that gives the subject nothing new.
	Role string `json:"role,omitempty"`
	Note string `json:"note,omitempty"`
}
