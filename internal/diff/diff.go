// Package diff compares Kubernetes objects as Kubernetes means them, and writes what differs for people to read.
// It knows nothing of where the objects came from, and never lets a Secret's value into its results.
package diff

import "github.com/larder-cache/larder/internal/rbac"

// ID is what makes an object the same object, whatever its API version.
type ID struct {
	Group     string `json:"group"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Object is one Kubernetes object.
type Object struct {
	ID

	// Body is the whole object as decoded JSON. A number is an int64 or a float64.
	Body map[string]any
	// Live says that it was read from a cluster, and so has defaults and server-set fields.
	Live bool
}

// Side is one of the two things compared.
type Side struct {
	Objects []Object
	// Unknown has the reason for each object that could not be read. An ID with no Name stands for all of its kind,
	// and one with no Kind either for all of its group.
	Unknown map[ID]string
	// Context is not compared. It has the other roles and bindings, which say whom a change affects,
	// and the definitions of custom kinds, which say what their defaults are.
	Context []Object
}

// Action is what becomes of an object.
type Action string

// The actions.
const (
	Added   Action = "add"
	Changed Action = "change"
	Removed Action = "remove"
	Unknown Action = "unknown"
)

// Change is an object that differs.
type Change struct {
	ID

	Action Action      `json:"action"`
	Reason string      `json:"reason,omitempty"` // why it is Unknown
	Fields []Field     `json:"fields"`
	RBAC   rbac.Change `json:"rbac"`
}

// Field is one place at which an object differs. From and To are decoded JSON, or nil on the side that lacks it.
type Field struct {
	Path string `json:"path"`
	From any    `json:"from"`
	To   any    `json:"to"`
}

// Hidden stands for a value of a Secret.
const Hidden = "(hidden)"
