package kube

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/larder-cache/larder/internal/diff"
)

const rbacGroup = "rbac.authorization.k8s.io"

// otherRBAC returns the roles and bindings that can be listed and are not among objects, if any of those is one.
// Where a list across the cluster is refused, it tries the namespaces of objects.
func (c *Cluster) otherRBAC(ctx context.Context, d discovery, objects []diff.Object) ([]diff.Object, error) {
	compared, namespaces := map[diff.ID]bool{}, map[string]bool{}
	for _, o := range objects {
		if o.Group == rbacGroup {
			compared[o.ID] = true
		}
		if o.Namespace != "" {
			namespaces[o.Namespace] = true
		}
	}
	if len(compared) == 0 {
		return nil, nil
	}
	var wide, narrow []listing
	for _, r := range d.listable() {
		if r.Group == rbacGroup {
			wide = append(wide, listing{resource: r})
		}
	}
	others, faults, err := c.listAll(ctx, wide, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for i, l := range wide {
		if l.namespaced && apierrors.IsForbidden(faults[i]) {
			for _, namespace := range slices.Sorted(maps.Keys(namespaces)) {
				narrow = append(narrow, listing{l.resource, namespace})
			}
		}
	}
	more, _, err := c.listAll(ctx, narrow, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(append(others, more...), func(o diff.Object) bool { return compared[o.ID] }), nil
}
