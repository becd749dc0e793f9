package diff

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	kubejson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/larder-cache/larder/internal/yamlfile"
)

// Parse reads YAML or JSON documents as kubectl does, and flattens Lists. A namespaced object that names no
// namespace gets the one given. An error names label and a line, and quotes no value.
func Parse(label string, data []byte, namespace string) ([]Object, error) {
	data, err := yamlfile.PlainText(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", label, err)
	}
	var objects []Object
	for _, doc := range splitYAML(data) {
		for _, doc := range doc.splitJSON() {
			value, err := doc.decode()
			if err != nil {
				line, problem := doc.explain(err)
				return nil, fmt.Errorf("%s:%d: %s", label, line, problem)
			}
			if objects, err = appendObjects(objects, value); err != nil {
				return nil, fmt.Errorf("%s:%d: %w", label, doc.line, err)
			}
		}
	}
	assignNamespaces(objects, namespace)
	return objects, nil
}

// document is a part of a file, and the line on which it starts.
type document struct {
	text   []byte
	line   int
	isJSON bool
}

func splitYAML(data []byte) []document {
	var docs []document
	doc, number := document{line: 1}, 0
	for line := range bytes.Lines(data) {
		number++
		rest, marked := bytes.CutPrefix(line, []byte("---"))
		switch trimmed := bytes.TrimSpace(rest); {
		case marked && (len(trimmed) == 0 || trimmed[0] == '#'):
			docs, doc = append(docs, doc), document{line: number + 1}
		case marked && (rest[0] == ' ' || rest[0] == '\t'):
			docs, doc = append(docs, doc), document{line: number, text: bytes.Clone(line)}
		default:
			// Files that were joined together bring their byte order marks along.
			doc.text = append(doc.text, bytes.TrimPrefix(line, []byte("\ufeff"))...)
		}
	}
	return append(docs, doc)
}

// splitJSON returns each value of a stream of JSON, or else d itself.
func (d document) splitJSON() []document {
	rest := bytes.TrimSpace(d.text)
	if !bytes.HasPrefix(rest, []byte("{")) {
		return []document{d}
	}
	var docs []document
	line, offset := d.line, 0
	for decoder := json.NewDecoder(bytes.NewReader(d.text)); len(bytes.TrimSpace(d.text[offset:])) > 0; {
		var raw json.RawMessage
		if decoder.Decode(&raw) != nil {
			if len(docs) == 0 || bytes.HasPrefix(bytes.TrimSpace(d.text[offset:]), []byte("#")) {
				return append(docs, document{text: d.text[offset:], line: line})
			}
			return append(docs, document{text: d.text[offset:], line: line, isJSON: true})
		}
		end := int(decoder.InputOffset())
		line += bytes.Count(d.text[offset:end], []byte("\n"))
		docs = append(docs, document{text: raw, line: line - bytes.Count(raw, []byte("\n")), isJSON: true})
		offset = end
	}
	return docs
}

func (d document) decode() (value any, err error) {
	text := d.text
	if !d.isJSON {
		if text, err = yaml.YAMLToJSON(text); err != nil {
			return nil, err
		}
	}
	err = kubejson.Unmarshal(text, &value)
	return value, err
}

// syntaxError matches the YAML parser's fixed messages. Its other errors quote the input.
var syntaxError = regexp.MustCompile(`^yaml: line (\d+): (.*)$`)

func (d document) explain(err error) (line int, problem string) {
	if _, again := yamlfile.Parse("", d.text); !d.isJSON {
		// Only yamlfile's hints about a whole line are sure to quote nothing of it.
		if faults, ok := errors.AsType[yamlfile.Faults](again); ok && strings.HasPrefix(faults[0].Cause, "this line ") {
			return d.line + faults[0].Position.Line - 1, faults[0].Cause
		}
	}
	if match := syntaxError.FindStringSubmatch(err.Error()); match != nil {
		if n, err := strconv.Atoi(match[1]); err == nil {
			return d.line + n - 1, match[2]
		}
	}
	if d.isJSON {
		return d.line, "the document that starts here is not valid JSON"
	}
	return d.line, "the document that starts here is not valid YAML: check its characters, keys, tags and aliases"
}

func appendObjects(objects []Object, value any) ([]Object, error) {
	body, ok := value.(map[string]any)
	switch {
	case value == nil || ok && len(body) == 0:
		return objects, nil
	case !ok:
		return nil, errors.New("not a Kubernetes object: want a mapping with apiVersion, kind and metadata")
	}
	kind, version := stringAt(body, "kind"), stringAt(body, "apiVersion")
	if kind == "" || version == "" {
		return nil, errors.New("not a Kubernetes object: it needs an apiVersion and a kind")
	}
	if _, hasItems := body["items"]; kind == "List" || hasItems && strings.HasSuffix(kind, "List") {
		return appendItems(objects, body)
	}
	id := ID{Kind: kind, Namespace: stringAt(body, "metadata", "namespace"), Name: stringAt(body, "metadata", "name")}
	if group, _, ok := strings.Cut(version, "/"); ok {
		id.Group = group
	}
	if id.Name == "" {
		id.Name = stringAt(body, "metadata", "generateName")
	}
	if id.Name == "" {
		return nil, fmt.Errorf("the %q needs a metadata.name that is a string", kind)
	}
	if id.Namespace == "" && valueAt(body, "metadata", "namespace") != nil && valueAt(body, "metadata", "namespace") != "" {
		return nil, fmt.Errorf("the metadata.namespace of %q is not a string: put it in quotes", id.Name)
	}
	return append(objects, Object{ID: id, Body: body}), nil
}

func appendItems(objects []Object, list map[string]any) ([]Object, error) {
	items, ok := list["items"].([]any)
	if !ok && list["items"] != nil {
		return nil, errors.New("items is not a list")
	}
	for i, item := range items {
		// The items of a typed list, such as a SecretList, leave their kind to it.
		if body := asMap(item); len(body) > 0 && body["kind"] == nil {
			body["kind"], body["apiVersion"] = strings.TrimSuffix(stringAt(list, "kind"), "List"), list["apiVersion"]
		}
		var err error
		if objects, err = appendObjects(objects, item); err != nil {
			return nil, fmt.Errorf("items[%d]: %w", i, err)
		}
	}
	return objects, nil
}
