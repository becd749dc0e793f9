package yamlfile

import "go.yaml.in/yaml/v3"

// Excerpt returns n as a YAML document of its own, for a reader with other rules: each scalar keeps its text and
// its quoting, so that yes and 010 mean to that reader what they would in a file. It is nil if n is null.
func (n Node) Excerpt() []byte {
	if n.IsNull() {
		return nil
	}
	text, err := yaml.Marshal(standalone(n.value))
	if err != nil {
		n.Faultf("%s cannot be read: %v", n.label, err)
	}
	return text
}

// standalone copies a tree with its aliases written out, since their anchors may lie outside it. Parse has bounded that.
func standalone(n *yaml.Node) *yaml.Node {
	n = resolve(n)
	copied := &yaml.Node{Kind: n.Kind, Style: n.Style &^ yaml.FlowStyle, Value: n.Value}
	if n.Style&yaml.TaggedStyle != 0 {
		copied.Tag = n.Tag
	}
	if isNull(n) {
		copied.Value = "null"
	}
	for _, child := range n.Content {
		copied.Content = append(copied.Content, standalone(child))
	}
	return copied
}
