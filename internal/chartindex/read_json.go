package chartindex

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxJSONNodes bounds the tree of one entry.
const maxJSONNodes = 1 << 18

// collectJSON reads entry by entry. What only looks like JSON gets a second chance as YAML.
func collectJSON(data []byte) (*collector, error) {
	j := jsonReader{collector: newCollector(len(data)), in: json.NewDecoder(bytes.NewReader(data))}
	j.in.UseNumber()
	err := j.index()
	switch {
	case err == nil:
		return j.collector, nil
	case errors.Is(err, errNoEntries):
		return nil, err
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("its JSON is cut off")
	}
	if c, err := collectDocument(data); err == nil {
		return c, nil
	}
	return nil, fmt.Errorf("it is not valid JSON: %w", err)
}

type jsonReader struct {
	*collector
	in    *json.Decoder
	nodes int // in the current entry
}

func (j *jsonReader) index() error {
	if _, err := j.in.Token(); err != nil {
		return err
	}
	result := errNoEntries
	err := j.members(func(key string, first json.Token) error {
		if !strings.EqualFold(key, "entries") || first != json.Delim('{') {
			return j.discard(first)
		}
		result = nil
		return j.members(j.chart)
	})
	if err != nil {
		return err
	}
	return result
}

func (j *jsonReader) chart(name string, first json.Token) error {
	entry := func(first json.Token) error {
		j.nodes = 0
		n, err := j.node(first, 0)
		if err != nil {
			return err
		}
		if j.nodes > maxJSONNodes {
			j.skip(name, errors.New("it has too many values"))
		} else {
			j.add(printable(name), n)
		}
		return nil
	}
	switch first {
	case nil:
		return nil
	case json.Delim('['):
		return j.elements(entry)
	}
	return entry(first)
}

// node reads the value that begins with first as YAML's tree, so that one conversion serves both formats.
func (j *jsonReader) node(first json.Token, depth int) (*yaml.Node, error) {
	j.nodes++
	n := &yaml.Node{Kind: yaml.ScalarNode, Column: j.nodes}
	child := func(first json.Token) error {
		member, err := j.node(first, depth+1)
		if j.nodes <= maxJSONNodes {
			n.Content = append(n.Content, member)
		}
		return err
	}
	switch {
	case depth > maxDepth:
		return n, j.discard(first)
	case first == nil:
		n.Tag = "!!null"
	case first == json.Delim('['):
		n.Kind = yaml.SequenceNode
		return n, j.elements(child)
	case first == json.Delim('{'):
		n.Kind = yaml.MappingNode
		return n, j.members(func(key string, first json.Token) error { return errors.Join(child(key), child(first)) })
	default:
		n.Value = fmt.Sprint(first)
	}
	return n, nil
}

// elements passes the first token of each remaining element to read, and consumes the closing bracket.
func (j *jsonReader) elements(read func(first json.Token) error) error {
	for {
		token, err := j.in.Token()
		if err != nil || token == json.Delim(']') || token == json.Delim('}') {
			return err
		}
		if err := read(token); err != nil {
			return err
		}
	}
}

// members is elements for an object.
func (j *jsonReader) members(read func(key string, first json.Token) error) error {
	return j.elements(func(key json.Token) error {
		first, err := j.in.Token()
		if err != nil {
			return err
		}
		return read(fmt.Sprint(key), first)
	})
}

// discard passes over the value that begins with token.
func (j *jsonReader) discard(token json.Token) (err error) {
	for depth := 0; err == nil; token, err = j.in.Token() {
		switch token {
		case json.Delim('['), json.Delim('{'):
			depth++
		case json.Delim(']'), json.Delim('}'):
			depth--
		}
		if depth == 0 {
			break
		}
	}
	return err
}
