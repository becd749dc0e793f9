package diff

import "strings"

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

func (id ID) isBuiltIn() bool { return builtIn[id.Group] != nil }

// wholeKind returns the ID that stands for every object of id's kind.
func (id ID) wholeKind() ID { return ID{Group: id.Group, Kind: id.Kind} }

// assignNamespaces gives each object, in its ID and its body, the namespace that it would have in a cluster.
func assignNamespaces(objects []Object, namespace string) {
	clusterScoped := map[ID]bool{}
	for _, o := range objects {
		if o.is("apiextensions.k8s.io", "CustomResourceDefinition") && stringAt(o.Body, "spec", "scope") == "Cluster" {
			clusterScoped[ID{Group: stringAt(o.Body, "spec", "group"), Kind: stringAt(o.Body, "spec", "names", "kind")}] = true
		}
	}
	for i := range objects {
		o := &objects[i]
		switch {
		case builtIn[o.Group][o.Kind] || clusterScoped[o.wholeKind()]:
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
