package yamlfile

import "go.yaml.in/yaml/v3"

const (
	// maxExpansion bounds, in bytes, what all the aliases of a file stand for. Within it,
	// a reader may follow aliases freely.
	maxExpansion = 32 << 20
	// nodeWeight is what a node counts for beside its text, so that empty nodes are not free.
	nodeWeight = 16

	nullTag  = "!!null"
	strTag   = "!!str"
	mergeTag = "!!merge"
)

// checkTree visits each node once. It records duplicate keys, and reports whether the aliases are safe to follow.
func (f *File) checkTree() bool {
	if f.root == nil {
		return true
	}
	w := treeWalk{file: f}
	for _, root := range append([]*yaml.Node{f.root}, f.later...) {
		w.anchors = map[*yaml.Node]int{}
		if _, ok := w.weigh(root); !ok {
			return false
		}
	}
	return true
}

type treeWalk struct {
	file     *File
	anchors  map[*yaml.Node]int // the weight of each anchored node whose end has been reached
	expanded int
}

// weigh returns the size that n would have with its aliases written out.
func (w *treeWalk) weigh(n *yaml.Node) (int, bool) {
	if n.Kind == yaml.AliasNode {
		return w.weighAlias(n)
	}
	if n.Kind == yaml.MappingNode {
		w.checkKeys(n)
	}
	weight := nodeWeight + len(n.Value)
	for _, child := range n.Content {
		more, ok := w.weigh(child)
		if !ok {
			return 0, false
		}
		weight += more
	}
	if n.Anchor != "" {
		w.anchors[n] = weight
	}
	return weight, true
}

func (w *treeWalk) weighAlias(n *yaml.Node) (int, bool) {
	weight, ended := w.anchors[n.Alias]
	if !ended {
		w.file.faultf(n.Line, "alias %s refers to a value that contains it, or to another document", quote(n.Value))
		return 0, false
	}
	if w.expanded += weight; w.expanded > maxExpansion {
		w.file.faultf(n.Line, "aliases expand to more than the limit of %d MiB", maxExpansion>>20)
		return 0, false
	}
	return weight, true
}

func (w *treeWalk) checkKeys(mapping *yaml.Node) {
	first := make(map[string]int, len(mapping.Content)/2)
	for i := 0; i < len(mapping.Content); i += 2 {
		line, key := mapping.Content[i].Line, resolve(mapping.Content[i])
		if key.Kind != yaml.ScalarNode {
			w.file.faultf(line, "a key must be text, not %s; is this a template that was not rendered?", shape(key))
		} else if earlier, seen := first[key.Value]; seen {
			w.file.faultf(line, "key %s is given twice; the first is on line %d", quote(key.Value), earlier)
		} else {
			first[key.Value] = line
		}
	}
}

// resolve returns the node that n stands for.
func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == nullTag }

// shape names n's kind for a message.
func shape(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	default:
		return quote(n.Value)
	}
}
