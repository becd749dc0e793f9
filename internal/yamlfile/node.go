package yamlfile

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// Node is a value in a file, with any alias followed. One that is absent or null reads as empty, without a fault.
type Node struct {
	file  *File
	value *yaml.Node // nil if absent
	label string     // what messages call it
	line  int
}

func (n Node) child(label string, line int, value *yaml.Node) Node {
	return Node{file: n.file, value: resolve(value), label: label, line: line}
}

// Position returns where n's key or list item stands or, if n is absent, where the mapping that lacks it does.
func (n Node) Position() Position { return Position{n.file.name, n.line} }

// Faultf records a fault at n.
func (n Node) Faultf(format string, args ...any) { n.file.faultf(n.line, format, args...) }

// Exists reports whether n is written in the file, even as null.
func (n Node) Exists() bool { return n.value != nil }

// IsNull reports whether n is absent or null.
func (n Node) IsNull() bool { return n.value == nil || isNull(n.value) }

// Text returns a scalar as it was written, whatever it looks like: 1.10 stays "1.10".
// If n is no scalar, it records a fault and ok is false.
func (n Node) Text() (text string, ok bool) {
	if !n.is(yaml.ScalarNode, "text") {
		return "", n.IsNull()
	}
	return n.value.Value, true
}

// Bool returns a scalar that says true or false, or YAML 1.1's yes, no, on or off.
func (n Node) Bool() bool {
	if !n.is(yaml.ScalarNode, "true or false") {
		return false
	}
	switch strings.ToLower(strings.TrimSpace(n.value.Value)) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		n.Faultf("%s must be true or false, not %s", n.label, shape(n.value))
	}
	return false
}

// Items returns the items of a list.
func (n Node) Items() []Node {
	if !n.is(yaml.SequenceNode, "a list") {
		return nil
	}
	label := "an item of " + n.label
	items := make([]Node, len(n.value.Content))
	for i, item := range n.value.Content {
		items[i] = n.child(label, item.Line, item)
	}
	return items
}

// is reports whether n has a value of the given kind, and records a fault if it has another.
func (n Node) is(kind yaml.Kind, want string) bool {
	switch {
	case n.IsNull():
	case n.value.Kind != kind:
		n.Faultf("%s must be %s, not %s", n.label, want, shape(n.value))
	case n.value.Style&yaml.TaggedStyle != 0 && (!strings.HasPrefix(n.value.Tag, "!!") || n.value.Tag == "!!binary"):
		// Some other tool gives the tag a meaning, so the bare text is not what the author meant.
		n.Faultf("%s has the tag %s, which is not supported", n.label, quote(n.value.Tag))
	default:
		return true
	}
	return false
}

// IsList reports whether n is a list. It records no fault.
func (n Node) IsList() bool { return n.value != nil && n.value.Kind == yaml.SequenceNode }

// IsMapping reports whether n is a mapping. It records no fault.
func (n Node) IsMapping() bool { return n.value != nil && n.value.Kind == yaml.MappingNode }
