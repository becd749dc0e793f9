package chartindex

import (
	"iter"
	"maps"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// maxDepth is far deeper than any entry nests. It also ends an anchor that contains itself.
const maxDepth = 32

// fits charges allowance for all that aliases add to n, and reports whether it sufficed.
// Only a node that fits may be walked.
func fits(n *yaml.Node, allowance *int, depth int, aliased bool) bool {
	if aliased {
		if *allowance -= len(n.Value) + 8; *allowance < 0 {
			return false
		}
	}
	if depth > maxDepth {
		return false
	}
	if n.Alias != nil {
		return fits(n.Alias, allowance, depth+1, true)
	}
	for _, child := range n.Content {
		if !fits(child, allowance, depth+1, aliased) {
			return false
		}
	}
	return true
}

func resolve(n *yaml.Node) *yaml.Node {
	if n != nil && n.Alias != nil {
		return n.Alias
	}
	return n
}

func is(n *yaml.Node, kind yaml.Kind) bool { return n != nil && resolve(n).Kind == kind }

// text returns a scalar as it was written, so 1.10 is not 1.1. Anything else, and null, is empty.
func text(n *yaml.Node) string {
	if !is(n, yaml.ScalarNode) || resolve(n).Tag == "!!null" {
		return ""
	}
	return printable(resolve(n).Value)
}

// printable drops the characters that YAML forbids, which are also those that drive a terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' || r == 0xFFFE || r == 0xFFFF {
			return -1
		}
		return r
	}, s)
}

func truth(n *yaml.Node) bool {
	switch strings.ToLower(text(n)) {
	case "true", "yes", "y", "on":
		return true
	}
	return false
}

// items returns the members of a list. A lone value is a list of one, and null a list of none.
func items(n *yaml.Node) []*yaml.Node {
	switch {
	case is(n, yaml.SequenceNode):
		return resolve(n).Content
	case is(n, yaml.MappingNode) || text(n) != "":
		return []*yaml.Node{n}
	}
	return nil
}

func texts(n *yaml.Node) []string {
	var all []string
	for _, item := range items(n) {
		if s := text(item); s != "" {
			all = append(all, s)
		}
	}
	return all
}

// pairs yields a mapping's own keys and values in order, repeats included.
func pairs(n *yaml.Node) iter.Seq2[string, *yaml.Node] {
	return func(yield func(string, *yaml.Node) bool) {
		if !is(n, yaml.MappingNode) {
			return
		}
		content := resolve(n).Content
		for i := 0; i+1 < len(content); i += 2 {
			if !yield(text(content[i]), content[i+1]) {
				return
			}
		}
	}
}

// mapping returns a mapping's values by key. The last of a repeated key wins, and << fills the gaps.
func mapping(n *yaml.Node) map[string]*yaml.Node {
	values := maps.Collect(pairs(n))
	merged := items(values["<<"])
	delete(values, "<<")
	for _, base := range merged {
		for key, value := range mapping(base) {
			if values[key] == nil {
				values[key] = value
			}
		}
	}
	return values
}

// fields is mapping with the keys in lower case, since helm ignores the case of a field's name.
func fields(n *yaml.Node) map[string]*yaml.Node {
	written := mapping(n)
	values := make(map[string]*yaml.Node, len(written))
	for key, value := range written {
		key = strings.ToLower(key)
		// Between two spellings, choose by position and not by the map's order.
		if other := values[key]; other == nil || other.Line < value.Line || other.Line == value.Line && other.Column < value.Column {
			values[key] = value
		}
	}
	return values
}
