package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// isJSON reports whether text goes to the JSON parser. JSON is nearly YAML, but the YAML parser
// refuses some of it: a leading tab, the escape \/, a surrogate pair.
func isJSON(name string, text []byte) bool {
	text = bytes.TrimSpace(text)
	if len(text) == 0 || text[0] != '{' && text[0] != '[' {
		return false
	}
	return strings.EqualFold(filepath.Ext(name), ".json") || json.Valid(text)
}

// parseJSON builds the nodes that the same document would have as YAML.
func (f *File) parseJSON(text []byte) bool {
	p := jsonParser{dec: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1, column: 1}
	p.dec.UseNumber()

	// Unlike the token stream, Unmarshal bounds the depth and gives an error's true offset.
	err := json.Unmarshal(text, new(json.RawMessage))
	if err == nil {
		f.root, err = p.value()
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		p.advance(max(syntax.Offset-1, p.offset))
	}
	if err != nil {
		f.faultf(p.line, "not valid JSON: %v", err)
	}
	return err == nil
}

type jsonParser struct {
	dec    *json.Decoder
	text   []byte
	offset int64
	line   int // of offset
	column int // of offset, in characters
}

func (p *jsonParser) advance(offset int64) {
	for _, r := range string(p.text[p.offset:offset]) {
		if p.column++; r == '\n' {
			p.line, p.column = p.line+1, 1
		}
	}
	p.offset = offset
}

func (p *jsonParser) value() (*yaml.Node, error) {
	rest := bytes.TrimLeft(p.text[p.dec.InputOffset():], " \t\n,:")
	p.advance(int64(len(p.text) - len(rest)))
	token, err := p.dec.Token()
	if err != nil {
		return nil, err
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line, Column: p.column}
	switch t := token.(type) {
	case nil:
		n.Tag, n.Value = nullTag, "null"
	case bool:
		n.Tag, n.Value = "!!bool", strconv.FormatBool(t)
	case json.Number:
		n.Tag, n.Value = "!!float", t.String()
	case string:
		n.Tag, n.Value, n.Style = strTag, t, yaml.DoubleQuotedStyle
	case json.Delim:
		n.Kind, n.Style = yaml.SequenceNode, yaml.FlowStyle
		if t == '{' {
			n.Kind = yaml.MappingNode
		}
		for p.dec.More() {
			child, err := p.value()
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, child)
		}
		_, err = p.dec.Token()
	}
	return n, err
}
