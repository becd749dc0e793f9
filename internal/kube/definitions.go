package kube

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/larder-cache/larder/internal/diff"
)

var definitionResource = resource{
	GroupVersionResource: schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"},
	kind:                 "CustomResourceDefinition",
}

// definitions returns the CustomResourceDefinitions of live objects, as far as they can be read. They hold the defaults.
func (c *Cluster) definitions(ctx context.Context, d discovery, live []diff.Object) ([]diff.Object, error) {
	var names []string
	for _, o := range live {
		if r, err := d.find(o.Group, versionOf(o), o.Kind); err == nil && !o.IsBuiltIn() {
			names = append(names, r.GroupResource().String())
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	found := make([]diff.Object, len(names))
	_, err := inParallel(ctx, len(names), func(ctx context.Context, i int) (err error) {
		found[i], err = c.get(ctx, definitionResource, "", names[i])
		return err
	})
	return slices.DeleteFunc(found, func(o diff.Object) bool { return o.Body == nil }), err
}
