package rbac

import (
	"errors"
	"slices"
)

// A rule multiplies its lists, and a binding multiplies its role by its subjects, so a short manifest can stand for billions of permissions.
const (
	maxPermissions = 1_000_000 // of one World, counted each time that a rule, an aggregation or a changed subject takes them
	maxURLLength   = 1024      // Finding what covers a URL costs the square of its length.
)

var (
	errTooMany = errors.New("the roles and bindings expand to more than the limit of 1,000,000 permissions")
	errLongURL = errors.New("a role has a nonResourceURL longer than the limit of 1,024 bytes")
)

// spend counts n permissions before they are made, and reports whether w is still within its limits.
func (w *World) spend(n float64) bool {
	if w.spent += n; w.spent > maxPermissions && w.err == nil {
		w.err = errTooMany
	}
	return w.err == nil
}

// spendOn counts what rules expand to.
func (w *World) spendOn(rules []rule) {
	for _, r := range rules {
		if slices.ContainsFunc(r.URLs, func(url string) bool { return len(url) > maxURLLength }) {
			w.err = errLongURL
		}
		// A float cannot overflow here. Each factor is at least 1, since an empty list still costs the loops around it.
		size := func(list []string) float64 { return float64(max(len(list), 1)) }
		w.spend(size(r.Verbs) * (float64(len(r.URLs)) + size(r.Groups)*size(r.Resources)*size(r.Names)))
	}
}
