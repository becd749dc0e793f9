package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/larder-cache/larder/internal/diff"
)

// Counterparts reads the live objects that wanted name, at the API version each gives if that is served, else the preferred one.
// An object is left out only if it certainly does not exist; one that cannot be read is in live.Unknown.
//
// It also returns a copy of wanted as the cluster would place it: a namespaced kind with no namespace gets namespace
// (else the context's, else "default"), and a cluster-scoped kind loses its own.
func (c *Cluster) Counterparts(ctx context.Context, wanted []diff.Object, namespace string) (live diff.Side, corrected []diff.Object, err error) {
	if namespace == "" {
		if namespace, _, err = c.namespace(); err != nil {
			return diff.Side{}, nil, fmt.Errorf("read kubeconfig: %w", err)
		}
	}
	if err := checkNamespace(namespace); err != nil {
		return diff.Side{}, nil, err
	}
	groups := map[string]bool{}
	for _, o := range wanted {
		groups[o.Group] = true
	}
	d, err := c.discover(ctx, func(group string) bool { return groups[group] })
	if err != nil {
		return diff.Side{}, nil, err
	}
	corrected = place(wanted, d, namespace)
	if live, err = c.getAll(ctx, d, corrected); err != nil {
		return diff.Side{}, nil, err
	}
	if live.Context, err = c.otherRBAC(ctx, d, corrected); err != nil {
		return diff.Side{}, nil, err
	}
	definitions, err := c.definitions(ctx, d, live.Objects)
	live.Context = append(live.Context, definitions...)
	return live, corrected, err
}

// getAll reads the counterpart of each object.
func (c *Cluster) getAll(ctx context.Context, d discovery, wanted []diff.Object) (diff.Side, error) {
	seen := map[diff.ID]bool{}
	wanted = slices.DeleteFunc(slices.Clone(wanted), func(o diff.Object) bool {
		repeated := seen[o.ID]
		seen[o.ID] = true
		return repeated || o.Name == "" // One that the server is to name is always new.
	})
	found := make([]diff.Object, len(wanted))
	faults, err := inParallel(ctx, len(wanted), func(ctx context.Context, i int) error {
		o := wanted[i]
		r, err := d.find(o.Group, versionOf(o), o.Kind)
		if err != nil {
			return err
		}
		found[i], err = c.get(ctx, r, o.Namespace, o.Name)
		if apierrors.IsForbidden(err) && c.lacksNamespace(ctx, o.Namespace) {
			return ErrNotFound
		}
		return err
	})
	if err != nil {
		return diff.Side{}, err
	}
	live := diff.Side{Unknown: map[diff.ID]string{}}
	for i, fault := range faults {
		if fault == nil {
			live.Objects = append(live.Objects, found[i])
		} else if !errors.Is(fault, ErrNotFound) {
			live.Unknown[wanted[i].ID] = fault.Error()
		}
	}
	return live, nil
}

// lacksNamespace reports whether a namespace certainly does not exist. No Role can grant anything in such a one,
// so a refusal there hides nothing.
func (c *Cluster) lacksNamespace(ctx context.Context, name string) bool {
	if name == "" {
		return false
	}
	namespaces := resource{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}}
	_, err := c.get(ctx, namespaces, "", name)
	return errors.Is(err, ErrNotFound)
}

// place gives each object the namespace that its kind's scope calls for. The scope of a kind that is not served comes
// from its definition among the objects; with none, the object stays as it is.
func place(objects []diff.Object, d discovery, namespace string) []diff.Object {
	defined, placed := diff.DefinedScopes(objects), slices.Clone(objects)
	for i, o := range objects {
		namespaced, known := defined[diff.ID{Group: o.Group, Kind: o.Kind}]
		if r, err := d.find(o.Group, versionOf(o), o.Kind); err == nil {
			namespaced, known = r.namespaced, true
		}
		if namespaced {
			placed[i] = moved(o, cmp.Or(o.Namespace, namespace))
		} else if known {
			placed[i] = moved(o, "")
		}
	}
	return placed
}

// moved returns o in another namespace, copying only the maps that change.
func moved(o diff.Object, namespace string) diff.Object {
	o.Namespace = namespace
	if metadata, ok := o.Body["metadata"].(map[string]any); ok {
		o.Body = maps.Clone(o.Body)
		o.Body["metadata"] = maps.Clone(metadata)
		(&unstructured.Unstructured{Object: o.Body}).SetNamespace(namespace)
	}
	return o
}

func versionOf(o diff.Object) string {
	groupVersion := field(o, "apiVersion")
	return groupVersion[strings.LastIndex(groupVersion, "/")+1:]
}

// field returns the string at a path, or "" if there is none.
func field(o diff.Object, path ...string) string {
	value, _, _ := unstructured.NestedString(o.Body, path...)
	return value
}
