package rbac

import (
	"maps"
	"slices"
)

type aggregation struct {
	Selectors []selector `json:"clusterRoleSelectors"`
}

type selector struct {
	Labels      map[string]string `json:"matchLabels"`
	Expressions []expression      `json:"matchExpressions"`
}

type expression struct {
	Key      string   `json:"key"`
	Operator string   `json:"operator"`
	Values   []string `json:"values"`
}

func (s selector) matches(labels map[string]string) bool {
	for key, want := range s.Labels {
		if got, ok := labels[key]; !ok || got != want {
			return false
		}
	}
	return !slices.ContainsFunc(s.Expressions, func(e expression) bool { return !e.matches(labels) })
}

func (e expression) matches(labels map[string]string) bool {
	value, exists := labels[e.Key]
	in := exists && slices.Contains(e.Values, value)
	switch e.Operator {
	case "In":
		return in
	case "NotIn":
		return !in
	case "Exists":
		return exists
	case "DoesNotExist":
		return !exists
	}
	return false
}

// aggregate does the controller's work: each aggregated role gets the permissions of the roles it selects, directly or through others.
func (w *World) aggregate() {
	selected := map[ref][]ref{}
	for whole, r := range w.roles {
		if r.aggregation == nil {
			continue
		}
		for part, p := range w.roles {
			if part.kind == clusterRole && slices.ContainsFunc(r.aggregation.Selectors, func(s selector) bool { return s.matches(p.labels) }) {
				selected[whole] = append(selected[whole], part)
			}
		}
		if !w.spend(float64(len(selected[whole]))) {
			return
		}
	}
	for whole := range selected {
		seen := map[ref]bool{whole: true}
		for queue := slices.Clone(selected[whole]); len(queue) > 0; queue = queue[1:] {
			if part := queue[0]; !seen[part] {
				if !w.spend(float64(len(selected[part]) + len(w.roles[part].allows))) {
					return
				}
				seen[part] = true
				queue = append(queue, selected[part]...)
				maps.Copy(w.roles[whole].allows, w.roles[part].allows)
				w.aggregators[part] = append(w.aggregators[part], whole)
			}
		}
	}
}
