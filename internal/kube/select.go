package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/larder-cache/larder/internal/diff"
)

// Selector says which objects to read. An empty field sets no limit.
type Selector struct {
	// Namespace also leaves out the cluster-scoped kinds, but for those that Kinds names.
	Namespace string
	// Labels is a label selector, as kubectl takes it.
	Labels string
	// Kinds are kinds, plurals or short names, in any case, each with an optional ".group".
	// None means every kind that can be listed, less what controllers make.
	Kinds []string
	Name  string
}

// Select lists the live objects that s selects. A kind that cannot be listed is one entry of Unknown with no Name,
// and a group whose kinds cannot be discovered is one with no Kind either.
func (c *Cluster) Select(ctx context.Context, s Selector) (diff.Side, error) {
	options, err := s.options()
	if err != nil {
		return diff.Side{}, err
	}
	d, err := c.discover(ctx, func(group string) bool { return len(s.Kinds) > 0 || !isMetrics(group) })
	if err != nil {
		return diff.Side{}, err
	}
	listings, unknown, err := s.listings(d)
	if err != nil {
		return diff.Side{}, err
	}
	objects, faults, err := c.listAll(ctx, listings, options)
	if err != nil {
		return diff.Side{}, err
	}
	for i, l := range listings {
		if faults[i] != nil {
			unknown[diff.ID{Group: l.Group, Kind: l.kind, Namespace: l.namespace}] = faults[i].Error()
		}
	}
	if len(s.Kinds) == 0 {
		objects = slices.DeleteFunc(objects, isGenerated)
	}
	others, err := c.otherRBAC(ctx, d, objects)
	if err != nil {
		return diff.Side{}, err
	}
	return diff.Side{Objects: objects, Unknown: unknown, Context: others}, nil
}

func (s Selector) options() (metav1.ListOptions, error) {
	options := metav1.ListOptions{LabelSelector: s.Labels}
	if s.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", s.Name).String()
	}
	if _, err := labels.Parse(s.Labels); err != nil {
		return options, fmt.Errorf("label selector %q: %w", s.Labels, err)
	}
	return options, checkNamespace(s.Namespace)
}

// checkNamespace accepts the name of a namespace, or none.
func checkNamespace(name string) error {
	if name != "" && len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q is not a valid namespace: use up to 63 of a-z, 0-9 and inner '-'", name)
	}
	return nil
}

// listings returns what to list, and the selected groups that discovery could not describe.
func (s Selector) listings(d discovery) ([]listing, map[diff.ID]string, error) {
	served, unknown := d.listable(), map[diff.ID]string{}
	chosen := make([]bool, len(served))
	noteBroken := func(matters func(group string) bool) (found bool) {
		for _, v := range d {
			if v.err != nil && matters(v.Group) {
				unknown[diff.ID{Group: v.Group, Namespace: s.Namespace}], found = v.err.Error(), true
			}
		}
		return found
	}
	if len(s.Kinds) == 0 {
		noteBroken(func(string) bool { return true })
		for i, r := range served {
			chosen[i] = !generatedKinds[r.GroupResource().String()] && (r.namespaced || s.Namespace == "")
		}
	}
	for _, kind := range s.Kinds {
		name, group, _ := strings.Cut(strings.ToLower(strings.TrimSpace(kind)), ".")
		// As in kubectl, a name that several groups share means the first group's.
		if i := slices.IndexFunc(served, func(r resource) bool { return r.answersTo(name) && (group == "" || r.Group == group) }); i >= 0 {
			chosen[i] = true
		} else if !noteBroken(func(broken string) bool { return broken == group }) {
			return nil, nil, fmt.Errorf("the cluster names no kind %q that can be listed: see kubectl api-resources", kind)
		}
	}
	var listings []listing
	for i, r := range served {
		if chosen[i] && r.namespaced {
			listings = append(listings, listing{r, s.Namespace})
		} else if chosen[i] {
			listings = append(listings, listing{resource: r})
		}
	}
	return listings, unknown, nil
}

func (r resource) answersTo(name string) bool {
	return name != "" && (strings.EqualFold(name, r.kind) || name == r.Resource || slices.Contains(r.aliases, name))
}

// generatedKinds record what a cluster is doing, not what anyone asked of it.
var generatedKinds = map[string]bool{
	"componentstatuses":               true,
	"controllerrevisions.apps":        true,
	"csinodes.storage.k8s.io":         true,
	"endpoints":                       true,
	"endpointslices.discovery.k8s.io": true,
	"events":                          true,
	"events.events.k8s.io":            true,
	"ipaddresses.networking.k8s.io":   true,
	"leases.coordination.k8s.io":      true,
	"nodes":                           true,
}

func isMetrics(group string) bool { return strings.HasSuffix("."+group, ".metrics.k8s.io") }

// isGenerated reports whether a controller, or Helm for its own records, made the object.
func isGenerated(o diff.Object) bool {
	switch {
	case o.Group == "" && o.Kind == "ConfigMap" && o.Name == "kube-root-ca.crt":
		return true
	case o.Group == "" && o.Kind == "Secret" && field(o, "type") == "helm.sh/release.v1":
		return true
	}
	return metav1.GetControllerOfNoCopy(&unstructured.Unstructured{Object: o.Body}) != nil
}
