package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func (w *walker) compareLists(at place, from, to []any) {
	fromLabels, fromKeyed := itemLabels(w.id, at.key, from)
	toLabels, toKeyed := itemLabels(w.id, at.key, to)
	switch {
	case fromKeyed && toKeyed && (w.id.IsBuiltIn() || from != nil && to != nil):
		w.compareKeyed(at, from, to, fromLabels, toLabels)
	case len(from) == len(to) && len(from) > 0 && asMap(from[0]) != nil && !w.id.is("networking.k8s.io", "NetworkPolicy"):
		for i := range from {
			w.compare(at.item(strconv.Itoa(i)), from[i], to[i])
		}
	case canonical(from) != canonical(to):
		w.reportUnlessUnmanaged(at, listOrNil(from), listOrNil(to))
	}
}

func listOrNil(list []any) any {
	if list == nil {
		return nil
	}
	return list
}

func (w *walker) compareKeyed(at place, from, to []any, fromLabels, toLabels []string) {
	before, after := byLabel(fromLabels, from), byLabel(toLabels, to)
	for _, label := range keysOfBoth(before, after) {
		if a, b := before[label], after[label]; a != nil && b != nil {
			w.compare(at.item(label), a, b)
		} else if item := at.item(label); !w.onlyLive(a, b) || item.claimed != nil { // Otherwise it was injected.
			w.report(item, a, b)
		}
	}
	fromOrder, toOrder := shared(fromLabels, after), shared(toLabels, before)
	reordered := at.key == "initContainers" && !slices.Equal(fromOrder, toOrder) ||
		at.key == "env" && referenceMoved(fromLabels, toLabels, from)
	if reordered {
		w.report(at, fromOrder, toOrder)
	}
}

func byLabel(labels []string, items []any) map[string]any {
	index := make(map[string]any, len(items))
	for i, label := range labels {
		index[label] = items[i]
	}
	return index
}

// shared returns, in their order, the labels that the other list has too.
func shared(labels []string, other map[string]any) []any {
	var both []any
	for _, label := range labels {
		if other[label] != nil {
			both = append(both, label)
		}
	}
	return both
}

// referenceMoved reports whether an env entry changed sides with one it refers to: $(NAME) sees only earlier entries.
func referenceMoved(fromLabels, toLabels []string, env []any) bool {
	before, after := positions(fromLabels), positions(toLabels)
	for i, label := range fromLabels {
		for _, rest := range strings.Split(stringAt(env[i], "value"), "$(")[1:] {
			name, _, _ := strings.Cut(rest, ")")
			target := "name=" + name
			if before[target] > 0 && after[target] > 0 && after[label] > 0 &&
				(before[target] < before[label]) != (after[target] < after[label]) {
				return true
			}
		}
	}
	return false
}

// positions counts from 1, so that 0 means absent.
func positions(labels []string) map[string]int {
	index := make(map[string]int, len(labels))
	for i, label := range labels {
		index[label] = i + 1
	}
	return index
}

// itemLabels returns what identifies each item, if each has a key of its own.
func itemLabels(id ID, list string, items []any) (labels []string, keyed bool) {
	for _, item := range items {
		label := itemLabel(id, list, asMap(item))
		if label == "" {
			return nil, false
		}
		labels = append(labels, label)
	}
	return labels, len(positions(labels)) == len(items)
}

// listKeys has the fields that may identify the items of a built-in list, in order of preference.
var listKeys = map[string][]string{
	"containers": {"name"}, "initContainers": {"name"}, "ephemeralContainers": {"name"},
	"env": {"name"}, "volumes": {"name"}, "imagePullSecrets": {"name"}, "webhooks": {"name"}, "versions": {"name"},
	"volumeMounts": {"mountPath"}, "volumeDevices": {"devicePath"}, "hostAliases": {"ip"},
	"ports": {"containerPort", "port"},
}

func itemLabel(id ID, list string, item map[string]any) string {
	keys := listKeys[list]
	switch {
	case id.is("networking.k8s.io", "NetworkPolicy"):
		return ""
	case !id.IsBuiltIn():
		keys = []string{"name"}
	}
	for _, key := range keys {
		if item[key] == nil {
			continue
		}
		label := fmt.Sprintf("%s=%v", key, item[key])
		if protocol := cmp.Or(stringAt(item, "protocol"), "TCP"); key != "name" && protocol != "TCP" {
			label += ",protocol=" + protocol
		}
		return label
	}
	return ""
}
