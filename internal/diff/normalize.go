package diff

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"github.com/larder-cache/larder/internal/rbac"
)

var (
	// identityAndServerSet are the fields of metadata that the ID holds, or that the server sets.
	identityAndServerSet = words(`name namespace uid resourceVersion generation creationTimestamp managedFields selfLink
		deletionTimestamp deletionGracePeriodSeconds`)
	// bookkeeping are the annotations that tools write as they apply. Some hold a copy of the object, Secret or not.
	bookkeeping = words(lastApplied + ` objectset.rio.cattle.io/applied kapp.k14s.io/original kapp.k14s.io/original-diff-md5
		banzaicloud.com/last-applied meta.helm.sh/release-name meta.helm.sh/release-namespace argocd.argoproj.io/tracking-id
		deployment.kubernetes.io/revision deprecated.daemonset.template.generation`)
	// publicInSecret are the only top-level fields of a Secret that are shown, so that a misspelt stringData is hidden too.
	publicInSecret = words("metadata type immutable")
)

// normalize returns a copy of body with only what is compared, in one spelling.
func normalize(id ID, body map[string]any) map[string]any {
	body = maps.Clone(body)
	for _, key := range []string{"apiVersion", "kind", "status"} {
		delete(body, key)
	}
	if rbac.IsRBAC(id.Group, id.Kind) {
		delete(body, "rules")
		delete(body, "subjects")
	}
	body = pruneMap(id, "", body)
	metadata := asMap(body["metadata"])
	deleteKeys(metadata, identityAndServerSet)
	deleteKeys(asMap(metadata["annotations"]), bookkeeping)
	deleteIfEmpty(metadata, "annotations")
	deleteIfEmpty(body, "metadata")
	switch {
	case id.is("", "Secret"):
		foldStringData(body)
	case id.is("networking.k8s.io", "NetworkPolicy"):
		if body["spec"] == nil {
			body["spec"] = map[string]any{}
		}
		normalizePolicy(asMap(body["spec"]))
	}
	return body
}

func deleteKeys(m map[string]any, keys wordSet) {
	for key := range keys {
		delete(m, key)
	}
}

func deleteIfEmpty(m map[string]any, key string) {
	if len(asMap(m[key])) == 0 {
		delete(m, key)
	}
}

// pruneMap copies m, which is found under the key parent, without the values that equal absence.
func pruneMap(id ID, parent string, m map[string]any) map[string]any {
	pruned := make(map[string]any, len(m))
	for key, value := range m {
		if parent == "volumeClaimTemplates" && (key == "status" || key == "apiVersion" || key == "kind") {
			continue
		}
		value = prune(id, key, value)
		emptyMap := asMap(value) != nil && len(asMap(value)) == 0
		emptyList := asList(value) != nil && len(asList(value)) == 0
		if value != nil && !emptyList && (!emptyMap || emptyCounts(id, parent, key)) {
			pruned[key] = value
		}
	}
	return pruned
}

func prune(id ID, key string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		return pruneMap(id, key, value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = prune(id, key, item)
		}
		return items
	}
	return value
}

// emptyCounts reports whether {} differs from absence, as for a selector that then selects everything.
func emptyCounts(id ID, parent, key string) bool {
	switch key {
	case "emptyDir", "selfSigned":
		return true
	case "status":
		return parent == "subresources"
	case "selector":
		return !id.is("", "Service")
	case "nodeSelector":
		return false
	case "podSelector":
		return parent != "spec" || !id.IsBuiltIn()
	}
	return strings.HasSuffix(key, "Selector") && id.Group != "admissionregistration.k8s.io"
}

func foldStringData(secret map[string]any) {
	data := map[string]any{}
	for key, value := range asMap(secret["data"]) {
		// Decoding passes over line breaks, which do not change the value.
		if raw, err := base64.StdEncoding.DecodeString(stringAt(value)); err == nil && len(raw) > 0 {
			value = base64.StdEncoding.EncodeToString(raw)
		}
		data[key] = value
	}
	for key, value := range asMap(secret["stringData"]) {
		if text, ok := value.(string); ok {
			value = base64.StdEncoding.EncodeToString([]byte(text))
		}
		data[key] = value
	}
	if len(data) > 0 {
		secret["data"] = data
		delete(secret, "stringData")
	}
}

// hide keeps only the keys of a Secret's value.
func hide(value any) any {
	if value == nil {
		return nil
	}
	if asMap(value) == nil {
		return Hidden
	}
	hidden := map[string]any{}
	for key := range asMap(value) {
		hidden[key] = Hidden
	}
	return hidden
}

// normalizePolicy fills in a NetworkPolicy's defaults and sorts its lists, all of which are sets.
func normalizePolicy(spec map[string]any) {
	if spec == nil {
		return
	}
	if spec["policyTypes"] == nil {
		spec["policyTypes"] = []any{"Ingress"}
		if spec["egress"] != nil {
			spec["policyTypes"] = []any{"Egress", "Ingress"}
		}
	}
	for _, rule := range slices.Concat(asList(spec["ingress"]), asList(spec["egress"])) {
		for _, port := range asList(valueAt(rule, "ports")) {
			if port := asMap(port); port != nil && port["protocol"] == nil {
				port["protocol"] = "TCP"
			}
		}
	}
	sortSets(spec)
}

func sortSets(m map[string]any) {
	for key, value := range m {
		sortSets(asMap(value))
		set := map[string]any{}
		for _, item := range asList(value) {
			sortSets(asMap(item))
			set[canonical(item)] = item
		}
		if len(set) == 0 {
			continue
		}
		var sorted []any
		for _, text := range keysOfBoth(set, nil) {
			sorted = append(sorted, set[text])
		}
		m[key] = sorted
	}
}

var (
	allocatedMetadata = words("ownerReferences")
	allocatedLabels   = words("controller-uid batch.kubernetes.io/controller-uid kubernetes.io/metadata.name")
	allocatedNotes    = words(`kubectl.kubernetes.io/restartedAt kubernetes.io/service-account.uid
		volume.kubernetes.io/selected-node pv.kubernetes.io/bind-completed pv.kubernetes.io/bound-by-controller`)
)

// dropAllocated removes from a normalized live body what each cluster picks for itself.
func dropAllocated(id ID, body map[string]any) {
	spec := asMap(body["spec"])
	for _, metadata := range []any{body["metadata"], valueAt(spec, "template", "metadata")} {
		deleteKeys(asMap(metadata), allocatedMetadata)
		deleteKeys(asMap(valueAt(metadata, "labels")), allocatedLabels)
		deleteKeys(asMap(valueAt(metadata, "annotations")), allocatedNotes)
		deleteIfEmpty(asMap(metadata), "labels")
		deleteIfEmpty(asMap(metadata), "annotations")
	}
	deleteIfEmpty(asMap(spec["template"]), "metadata")
	deleteIfEmpty(body, "metadata")
	switch {
	case id.is("", "Service"):
		if stringAt(spec, "clusterIP") != "None" {
			delete(spec, "clusterIP")
		}
		delete(spec, "clusterIPs")
		delete(spec, "healthCheckNodePort")
		for _, port := range asList(spec["ports"]) {
			delete(asMap(port), "nodePort")
		}
	case id.is("", "PersistentVolumeClaim"):
		delete(spec, "volumeName")
	case id.is("", "Pod"):
		delete(spec, "nodeName")
	case id.is("", "ServiceAccount"):
		delete(body, "secrets")
	case id.is("batch", "Job"):
		deleteKeys(asMap(valueAt(spec, "selector", "matchLabels")), allocatedLabels)
	}
}
