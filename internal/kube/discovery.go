package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// resource is a kind as one API version serves it.
type resource struct {
	schema.GroupVersionResource

	kind       string
	aliases    []string // singular and short names
	namespaced bool
	listable   bool
}

// apiVersion is what discovery says of one version of a group: its resources, or why they are not known.
type apiVersion struct {
	schema.GroupVersion

	resources []resource
	err       error
}

// discovery lists API versions in the server's order of groups, with each group's preferred version first.
type discovery []apiVersion

// discover asks what the cluster serves in the groups that matter. A broken group fails only its own entries.
func (c *Cluster) discover(ctx context.Context, matters func(group string) bool) (discovery, error) {
	var index metav1.APIGroupList
	if err := c.describe(ctx, "/apis", "APIGroupList", &index); err != nil {
		return nil, err
	}
	d := discovery{{GroupVersion: schema.GroupVersion{Version: "v1"}}}
	for _, group := range index.Groups {
		first := len(d)
		for _, version := range group.Versions {
			at := len(d)
			if version == group.PreferredVersion {
				at = first
			}
			d = slices.Insert(d, at, apiVersion{GroupVersion: schema.GroupVersion{Group: group.Name, Version: version.Version}})
		}
	}
	d = slices.DeleteFunc(d, func(v apiVersion) bool { return !matters(v.Group) })
	_, err := inParallel(ctx, len(d), func(ctx context.Context, i int) error {
		d[i].resources, d[i].err = c.resources(ctx, d[i].GroupVersion)
		return d[i].err
	})
	return d, err
}

func (c *Cluster) resources(ctx context.Context, version schema.GroupVersion) ([]resource, error) {
	path := "/apis/" + version.String()
	if version.Group == "" {
		path = "/api/" + version.Version
	}
	var list metav1.APIResourceList
	if err := c.describe(ctx, path, "APIResourceList", &list); err != nil {
		return nil, err
	}
	var resources []resource
	for _, r := range list.APIResources {
		if !strings.Contains(r.Name, "/") { // not a subresource
			resources = append(resources, resource{
				GroupVersionResource: version.WithResource(r.Name),
				kind:                 r.Kind, aliases: append(r.ShortNames, r.SingularName),
				namespaced: r.Namespaced, listable: slices.Contains(r.Verbs, "list"),
			})
		}
	}
	return resources, nil
}

// describe reads one discovery document. It insists on the kind, lest a proxy's answer read as a cluster that serves nothing.
func (c *Cluster) describe(ctx context.Context, path, kind string, document interface{ GetObjectKind() schema.ObjectKind }) error {
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	result := c.raw.Get().AbsPath(path).SetHeader("Accept", "application/json").MaxRetries(2).Do(ctx)
	if err := result.Error(); err != nil {
		return fmt.Errorf("discover %s: %w", path, c.explain(err, "the verb get"))
	}
	text, _ := result.Raw() // Its error is the one just checked.
	if json.Unmarshal(text, document) != nil || document.GetObjectKind().GroupVersionKind().Kind != kind {
		return fmt.Errorf("discover %s: the answer from %s is not a Kubernetes %s", path, c.config.Host, kind)
	}
	return nil
}

// find returns the resource for a kind at the given version if that serves it, else at the most preferred one that does.
// The error is ErrNotFound only if the kind is certainly not served.
func (d discovery) find(group, version, kind string) (resource, error) {
	best, err := resource{}, ErrNotFound
	for _, v := range slices.Backward(d) {
		if v.Group != group {
			continue
		}
		if i := slices.IndexFunc(v.resources, func(r resource) bool { return r.kind == kind }); i >= 0 {
			if v.Version == version {
				return v.resources[i], nil
			}
			best, err = v.resources[i], nil
		} else if v.err != nil && v.Version == version {
			return resource{}, v.err
		} else if v.err != nil && err != nil {
			err = v.err
		}
	}
	return best, err
}

// listable returns each kind that can be listed, once, at the most preferred version that serves it.
func (d discovery) listable() []resource {
	var resources []resource
	seen := map[schema.GroupResource]bool{}
	for _, v := range d {
		for _, r := range v.resources {
			if r.listable && !seen[r.GroupResource()] {
				seen[r.GroupResource()] = true
				resources = append(resources, r)
			}
		}
	}
	return resources
}
