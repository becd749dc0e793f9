package render

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

var (
	// bareText needs no quotes in any version of YAML, unless it is a keyword.
	bareText = regexp.MustCompile(`^[A-Za-z/][\w./-]*$`)
	keyword  = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
	// blockText is several lines that a literal block keeps exactly.
	blockText = regexp.MustCompile(`^[!-~][ -~\n]*\n[ -~]*[!-~]\n?$`)
)

// YAML returns the values with sorted keys, in a form that helm and [Merge] read back the same.
// With explain, a comment after each key names the sources that have a part in its value.
func (v Values) YAML(explain bool) ([]byte, error) {
	if len(v.root.keys) == 0 {
		return []byte("{}\n"), nil
	}
	var out bytes.Buffer
	enc := yaml.NewEncoder(&out)
	enc.SetIndent(2)
	if err := enc.Encode(v.root.node(explain)); err != nil {
		return nil, err
	}
	err := enc.Close()
	return out.Bytes(), err
}

func (s setting) node(explain bool) *yaml.Node {
	switch {
	case s.keys != nil:
		n := &yaml.Node{Kind: yaml.MappingNode}
		for _, name := range s.sortedKeys() {
			child := s.keys[name]
			key, value := textNode(name), child.node(explain)
			if explain && len(value.Content) > 0 {
				key.LineComment = child.comment()
			} else if explain {
				value.LineComment = child.comment()
			}
			n.Content = append(n.Content, key, value)
		}
		return n
	case s.items != nil:
		n := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range s.items {
			n.Content = append(n.Content, item.node(explain))
		}
		return n
	}
	if text, ok := s.scalar.(string); ok {
		n := textNode(text)
		if blockText.MatchString(text) {
			n.Style = yaml.LiteralStyle
		}
		return n
	}
	literal, _ := json.Marshal(s.scalar) // Helm's loader read it from JSON.
	return &yaml.Node{Kind: yaml.ScalarNode, Value: string(literal)}
}

func textNode(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	if !bareText.MatchString(text) || keyword.MatchString(text) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

func (s setting) comment() string {
	labels := make([]string, len(s.places))
	for i, place := range s.places {
		labels[i] = printable(place.File)
	}
	return "# " + strings.Join(labels, " + ")
}

// printable quotes text that could end a line or steer a terminal.
func printable(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
