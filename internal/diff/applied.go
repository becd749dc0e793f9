package diff

import (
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

// appliedFields returns the fields of a live object that came from a bundle, as opposed to the server or a hand.
func appliedFields(o *Object) *fieldSet {
	set := &fieldSet{}
	var last map[string]any
	hasLast := kubejson.Unmarshal([]byte(stringAt(o.Body, "metadata", "annotations", lastApplied)), &last) == nil
	if hasLast {
		set.addValue(o.ID, "", normalize(o.ID, last))
	}
	for _, entry := range asList(valueAt(o.Body, "metadata", "managedFields")) {
		manager := stringAt(entry, "manager")
		// An Update lists the server's defaults too, so the annotation is the better witness of a client-side apply.
		updatedByApplier := hasAnyPrefix(manager, "helm", "kustomize-controller", "flux", "fleet") ||
			!hasLast && hasAnyPrefix(manager, "kubectl-client-side-apply", "argocd")
		if stringAt(entry, "subresource") == "" && (updatedByApplier || stringAt(entry, "operation") == "Apply") {
			set.addManaged(o.ID, "", asMap(valueAt(entry, "fieldsV1")))
		}
	}
	return set
}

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
			s.add(itemLabel(id, key, item)).addManaged(id, key, beneath)
		}
	}
}

// mergedMaps are often applied empty, which claims nothing that others put into them later.
var mergedMaps = words("annotations labels metadata resources securityContext spec strategy")
