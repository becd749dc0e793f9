package yamlfile

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// Mapping is a node's keys and values, with those that merge keys (<<) bring in.
type Mapping struct {
	node   Node
	keys   []string
	values map[string]Node
}

// Mapping returns n's keys and values. If n is no mapping, it records a fault and ok is false.
func (n Node) Mapping() (m Mapping, ok bool) {
	m = Mapping{node: n, values: map[string]Node{}}
	if !n.is(yaml.MappingNode, "a mapping") {
		return m, n.IsNull()
	}
	m.add(n)
	return m, true
}

// add takes the keys of source that m lacks. A mapping's own keys win over merged ones, and an earlier merge over a later.
func (m *Mapping) add(source Node) {
	var merged []Node
	for pair := range slices.Chunk(source.value.Content, 2) {
		key := resolve(pair[0])
		value := source.child(key.Value, pair[0].Line, pair[1])
		switch {
		case key.Kind != yaml.ScalarNode: // Parse has recorded the fault.
		case key.Tag == mergeTag && value.value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Items()...)
		case key.Tag == mergeTag:
			merged = append(merged, value)
		case !m.values[key.Value].Exists():
			m.keys = append(m.keys, key.Value)
			m.values[key.Value] = value
		}
	}
	for _, other := range merged {
		if other.is(yaml.MappingNode, "a mapping") {
			m.add(other)
		}
	}
}

// Keys returns the keys in the order written, merged ones last.
func (m Mapping) Keys() []string { return m.keys }

// Get returns the value of key, which may be absent.
func (m Mapping) Get(key string) Node {
	if value, ok := m.values[key]; ok {
		return value
	}
	return Node{file: m.node.file, label: key, line: m.node.line}
}

// Only records a fault for each key that is not known, and reports whether there was none.
func (m Mapping) Only(known ...string) bool {
	ok := true
	for _, key := range m.keys {
		if slices.Contains(known, key) {
			continue
		}
		ok = false
		if near := nearest(key, known); near != "" {
			m.values[key].Faultf("unknown key %s; did you mean %q?", quote(key), near)
		} else {
			m.values[key].Faultf("unknown key %s; the keys here are %s", quote(key), strings.Join(known, ", "))
		}
	}
	return ok
}

// Spelt returns the value of key. If that is absent but another key nearly spells it, it records a fault:
// this is Only for a mapping whose other keys are none of the reader's business.
func (m Mapping) Spelt(key string) Node {
	value := m.Get(key)
	for _, other := range m.keys {
		if !value.Exists() && len(other) <= len(key)+2 && levenshtein.ComputeDistance(strings.ToLower(other), key) <= 2 {
			m.values[other].Faultf("unknown key %s; did you mean %q?", quote(other), key)
		}
	}
	return value
}

// nearest returns the known key closest to key, or "" if most of key would have to change.
func nearest(key string, known []string) string {
	const longest = 64 // The distance costs the product of the lengths, and nothing this long is a slip.
	if len(key) > longest {
		return ""
	}
	best, least := "", longest
	for _, k := range known {
		d := levenshtein.ComputeDistance(strings.ToLower(key), strings.ToLower(k))
		if d < least && d <= (max(len(key), len(k))+1)/2 {
			best, least = k, d
		}
	}
	return best
}
