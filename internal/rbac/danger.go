package rbac

import (
	"slices"
	"strings"
)

var verbDangers = map[string]string{
	"escalate":    "can put into a role permissions that it does not hold",
	"bind":        "can bind roles whose permissions it does not hold",
	"impersonate": "can act as someone else",
}

var resourceDangers = []struct {
	group            string
	resources, verbs []string
	why              string
}{
	{"", []string{"secrets"}, []string{"get", "list", "watch"}, "can read secrets"},
	// A WebSocket opens with a GET, so get can be enough.
	{"", []string{"pods/exec", "pods/attach"}, []string{"create", "get"}, "can run commands in containers"},
	{"", []string{"serviceaccounts/token"}, []string{"create"}, "can make tokens for service accounts"},
	{"", []string{"nodes/proxy"}, []string{"get", "create", "update", "patch", "delete"}, "can reach the kubelet's API"},
	{"certificates.k8s.io", []string{"certificatesigningrequests/approval", "signers"}, []string{"update", "patch", "approve"}, "can approve certificates"},
	{
		"admissionregistration.k8s.io",
		[]string{"mutatingwebhookconfigurations", "validatingwebhookconfigurations"},
		[]string{"create", "update", "patch", "delete", "deletecollection"},
		"can change admission webhooks",
	},
}

// roleDangers describes the powerful ClusterRoles that every cluster has, and so few bundles hold.
var roleDangers = map[string]string{
	"cluster-admin": "it allows everything",
	"admin":         "it can read secrets, change workloads and bind roles",
	"edit":          "it can read secrets and change workloads",
}

// danger says why p deserves a second look, or returns "".
func danger(p Permission) string {
	switch {
	case p.Verb == wildcard:
		return "wildcard: every verb"
	case p.Resource == wildcard:
		return "wildcard: every resource"
	case p.Group == wildcard:
		return "wildcard: every API group"
	case p.URL == wildcard || p.URL == "/*":
		return "wildcard: every URL"
	case strings.HasPrefix(p.Resource, "*/"):
		return "wildcard: this subresource of every resource"
	}
	for _, d := range resourceDangers {
		if p.Group == d.group && slices.Contains(d.resources, p.Resource) && slices.Contains(d.verbs, p.Verb) {
			return d.why
		}
	}
	return verbDangers[p.Verb]
}
