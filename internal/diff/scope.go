package diff

import (
	"slices"
	"strings"
)

// builtIn has the groups that Kubernetes itself serves, each with its cluster-scoped kinds.
var builtIn = map[string]wordSet{
	"": words("ComponentStatus Namespace Node PersistentVolume"),
	"admissionregistration.k8s.io": words(`MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration
		ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration`),
	"apiextensions.k8s.io":         words("CustomResourceDefinition"),
	"apiregistration.k8s.io":       words("APIService"),
	"apps":                         {},
	"autoscaling":                  {},
	"batch":                        {},
	"certificates.k8s.io":          words("CertificateSigningRequest ClusterTrustBundle"),
	"coordination.k8s.io":          {},
	"discovery.k8s.io":             {},
	"flowcontrol.apiserver.k8s.io": words("FlowSchema PriorityLevelConfiguration"),
	"networking.k8s.io":            words("IngressClass IPAddress ServiceCIDR"),
	"node.k8s.io":                  words("RuntimeClass"),
	"policy":                       words("PodSecurityPolicy"),
	"rbac.authorization.k8s.io":    words("ClusterRole ClusterRoleBinding"),
	"resource.k8s.io":              words("DeviceClass DeviceTaintRule ResourceSlice"),
	"scheduling.k8s.io":            words("PriorityClass"),
	"storage.k8s.io":               words("CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass"),
}

func (id ID) is(group, kind string) bool { return id.Group == group && id.Kind == kind }

// IsBuiltIn reports whether Kubernetes itself serves the group of id.
func (id ID) IsBuiltIn() bool { return builtIn[id.Group] != nil }

// wholeKind returns the ID that stands for every object of id's kind.
func (id ID) wholeKind() ID { return ID{Group: id.Group, Kind: id.Kind} }

// defines returns the kind that o defines, if it is a CustomResourceDefinition.
func (o Object) defines() (kind ID, ok bool) {
	return ID{Group: stringAt(o.Body, "spec", "group"), Kind: stringAt(o.Body, "spec", "names", "kind")},
		o.is("apiextensions.k8s.io", "CustomResourceDefinition")
}

// Scopes says whether custom kinds are namespaced. Its keys have only a Group and a Kind.
type Scopes map[ID]bool

// DefinedScopes returns the scopes that the CustomResourceDefinitions among objects give.
func DefinedScopes(objects []Object) Scopes {
	scopes := Scopes{}
	for _, o := range objects {
		if kind, ok := o.defines(); ok {
			scopes[kind] = scopes[kind] || stringAt(o.Body, "spec", "scope") != "Cluster"
		}
	}
	return scopes
}

func (s Scopes) isClusterWide(id ID) bool {
	namespaced, known := s[id.wholeKind()]
	return known && !namespaced
}

// applied returns a copy of objects in which those of a cluster-scoped kind have no namespace,
// for a definition may lie in another file than its objects, or on the other side.
func (s Scopes) applied(objects []Object) []Object {
	objects = slices.Clone(objects)
	for i, o := range objects {
		if s.isClusterWide(o.ID) {
			objects[i].Namespace = ""
		}
	}
	return objects
}

// assignNamespaces gives each object, in its ID and its body, the namespace that it would have in a cluster.
func assignNamespaces(objects []Object, namespace string) {
	scopes := DefinedScopes(objects)
	for i := range objects {
		o := &objects[i]
		switch {
		case builtIn[o.Group][o.Kind] || scopes.isClusterWide(o.ID):
			o.Namespace = ""
		case o.Namespace == "":
			o.Namespace = namespace
		}
		metadata := asMap(o.Body["metadata"])
		delete(metadata, "namespace")
		if o.Namespace != "" {
			metadata["namespace"] = o.Namespace
		}
	}
}

type wordSet map[string]bool

func words(list string) wordSet {
	set := wordSet{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}
