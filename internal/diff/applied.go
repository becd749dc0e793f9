package diff

import (
	"maps"
	"regexp"
	"strconv"
	"strings"

	kubejson "k8s.io/apimachinery/pkg/util/json"
)

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// fieldSet is a tree of the fields that were set, by key or by item label. Nil is the empty set.
type fieldSet struct {
	children map[string]*fieldSet
	whole    bool // everything beneath was set with it
}

func (s *fieldSet) child(key string) *fieldSet {
	if s == nil || s.whole {
		return s
	}
	return s.children[key]
}

func (s *fieldSet) add(key string) *fieldSet {
	if s.children == nil {
		s.children = map[string]*fieldSet{}
	}
	if s.children[key] == nil {
		s.children[key] = &fieldSet{}
	}
	return s.children[key]
}

// ownership returns the fields of a live object that came from a bundle or were added by hand, and those that came from
// anyone but a controller or an admission webhook.
// Labels and annotations of the object itself are not applied by being added by hand.
func ownership(o *Object) (applied, claimed *fieldSet) {
	entries := asList(valueAt(o.Body, "metadata", "managedFields"))
	applied, claimed = &fieldSet{}, &fieldSet{whole: len(entries) == 0}
	var last map[string]any
	hasLast := kubejson.Unmarshal([]byte(stringAt(o.Body, "metadata", "annotations", lastApplied)), &last) == nil
	if hasLast {
		last = normalize(o.ID, last)
		applied.addValue(o.ID, "", last)
		claimed.addValue(o.ID, "", last)
	}
	for _, entry := range entries {
		if stringAt(entry, "subresource") != "" {
			continue
		}
		manager, fields := stringAt(entry, "manager"), asMap(valueAt(entry, "fieldsV1"))
		// An Update lists the server's defaults too, so the annotation is the better witness of a client-side apply.
		isApplier := stringAt(entry, "operation") == "Apply" || hasAnyPrefix(manager, "helm", "kustomize-controller", "flux", "fleet") ||
			!hasLast && hasAnyPrefix(manager, "kubectl-client-side-apply", "argocd")
		if isApplier || !controllerName.MatchString(manager) {
			claimed.addManaged(o.ID, "", fields)
		}
		if byHand[manager] {
			fields = maps.Clone(fields)
			delete(fields, "f:metadata")
		}
		if isApplier || byHand[manager] {
			applied.addManaged(o.ID, "", fields)
		}
	}
	return applied, claimed
}

var (
	byHand = words("kubectl-edit kubectl-patch kubectl-set kubectl-replace")
	// Nothing but its name tells a controller from a person's own client, so an unknown manager is taken for a person.
	controllerName = regexp.MustCompile(`(?i)controller|operator|manager|injector|reloader`)
)

func hasAnyPrefix(s string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}

func (s *fieldSet) addValue(id ID, key string, value any) {
	for name, child := range asMap(value) {
		s.add(name).addValue(id, name, child)
	}
	items := asList(value)
	labels, keyed := itemLabels(id, key, items)
	for i, item := range items {
		label := strconv.Itoa(i)
		if keyed {
			label = labels[i]
		}
		s.add(label).addValue(id, key, item)
	}
}

// addManaged reads FieldsV1, in which "f:" starts a field's name and "k:" an item's key.
func (s *fieldSet) addManaged(id ID, key string, fields map[string]any) {
	for name, value := range fields {
		beneath := asMap(value)
		if field, ok := strings.CutPrefix(name, "f:"); ok {
			child := s.add(field)
			child.whole = child.whole || len(beneath) == 0 && !mergedMaps[field]
			child.addManaged(id, field, beneath)
		}
		var item map[string]any
		if text, ok := strings.CutPrefix(name, "k:"); ok && kubejson.Unmarshal([]byte(text), &item) == nil {
			label := itemLabel(id, key, item)
			s.whole = s.whole || label == "" // The server has a key for these items that we lack.
			s.add(label).addManaged(id, key, beneath)
		}
	}
}

// mergedMaps are often applied empty, which claims nothing that others put into them later.
var mergedMaps = words("annotations labels metadata resources securityContext spec strategy")
