package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/larder-cache/larder/internal/diff"
	"github.com/larder-cache/larder/internal/kube"
)

// A clusterOperand is a cluster, or one namespace of it.
type clusterOperand struct {
	*kube.Cluster

	context   string // empty for the current one
	namespace string
}

// openCluster returns nil for an operand that is no cluster.
func (c *comparer) openCluster(text string) (*clusterOperand, error) {
	name, ok := strings.CutPrefix(text, "cluster:")
	if !ok {
		return nil, nil
	}
	// A context's own name may have a slash in it, as those of EKS do.
	cluster, err := kube.Connect(c.kubeconfig, cmp.Or(name, c.context))
	slash := strings.LastIndexByte(name, '/')
	if err == nil || slash < 0 {
		return &clusterOperand{Cluster: cluster, context: name}, err
	}
	cluster, err = kube.Connect(c.kubeconfig, cmp.Or(name[:slash], c.context))
	return &clusterOperand{cluster, name[:slash], name[slash+1:]}, err
}

func (c *comparer) narrowed() bool {
	return c.selector.Labels != "" || c.selector.Name != "" || len(c.selector.Kinds) > 0
}

// against returns an operand's objects, and their counterparts in a cluster.
func (c *comparer) against(ctx context.Context, cluster *clusterOperand, text string) (live, wanted diff.Side, err error) {
	c.namespace = cmp.Or(c.namespace, cluster.namespace)
	c.context = cmp.Or(c.context, cluster.context) // for the ConfigMaps that a manifest names
	other, err := c.open(ctx, text)
	if err == nil {
		err = c.expand(ctx, &other)
	}
	if err != nil {
		return live, wanted, err
	}
	live, objects, err := cluster.Counterparts(ctx, other.Objects, c.namespace)
	return live, diff.Side{Objects: withoutAbsentTests(objects, live), Unknown: other.Unknown, Context: live.Context}, err
}

func (c *comparer) compareClusters(ctx context.Context, from, to *clusterOperand) ([]diff.Change, error) {
	selectA, selectB := c.selector, c.selector
	selectA.Namespace, selectB.Namespace = cmp.Or(from.namespace, c.namespace, to.namespace), cmp.Or(to.namespace, c.namespace, from.namespace)
	if selectA.Namespace == "" && !c.narrowed() {
		return nil, errors.New("say what to compare between the clusters: a namespace, --selector, --kind or --name")
	}
	a, err := from.Select(ctx, selectA)
	if err != nil {
		return nil, err
	}
	b, err := to.Select(ctx, selectB)
	if err != nil {
		return nil, err
	}
	if len(a.Objects)+len(a.Unknown)+len(b.Objects)+len(b.Unknown) == 0 {
		c.stderr.linef("Neither side has an object that is selected; check the namespaces and the selection.")
	}
	if selectA.Namespace == selectB.Namespace {
		return diff.Compare(a, b), nil
	}
	changes := diff.Compare(rehomed(a, selectA.Namespace, selectB.Namespace), b)
	for i, change := range changes {
		if change.Action == diff.Removed && change.Namespace != "" {
			changes[i].Namespace = selectA.Namespace // Only there does it exist.
		}
	}
	return changes, nil
}

// rehomed returns a side as if its namespace had another name, so that two namespaces compare object by object.
// It changes the side's objects.
func rehomed(side diff.Side, old, namespace string) diff.Side {
	side.Context = slices.DeleteFunc(side.Context, func(o diff.Object) bool { return o.Namespace == namespace })
	rename := func(holder any) {
		if m, ok := holder.(map[string]any); ok && m["namespace"] == old {
			m["namespace"] = namespace
		}
	}
	for _, objects := range [][]diff.Object{side.Objects, side.Context} {
		for i, o := range objects {
			if o.Namespace != old {
				continue
			}
			objects[i].Namespace = namespace
			rename(o.Body["metadata"])
			subjects, _ := o.Body["subjects"].([]any)
			for _, subject := range subjects {
				rename(subject)
			}
		}
	}
	unknown := map[diff.ID]string{}
	for id, reason := range side.Unknown {
		if id.Namespace == old {
			id.Namespace = namespace
		}
		unknown[id] = reason
	}
	side.Unknown = unknown
	return side
}

// withoutAbsentTests drops the chart's test hooks that a cluster lacks. Helm makes them only for helm test.
func withoutAbsentTests(wanted []diff.Object, live diff.Side) []diff.Object {
	present := map[diff.ID]bool{}
	for _, o := range live.Objects {
		present[o.ID] = true
	}
	return slices.DeleteFunc(wanted, func(o diff.Object) bool {
		metadata, _ := o.Body["metadata"].(map[string]any)
		annotations, _ := metadata["annotations"].(map[string]any)
		hook := annotations["helm.sh/hook"]
		return !present[o.ID] && (hook == "test" || hook == "test-success")
	})
}
