package render

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/larder-cache/larder/internal/yamlfile"
)

// The limits of one source, beside [MaxValuesSize].
const (
	maxDocuments = 100      // Helm copies what it has merged for each one.
	maxDepth     = 100      // Indentation makes YAML grow as the square of its depth.
	maxExpansion = 32 << 20 // in bytes, with aliases written out
)

// written is a value as it stands in one document of a source.
type written struct {
	node   yamlfile.Node
	offset int // the lines before the document
}

// load takes the values from Helm's loader, and their lines and limits from yamlfile.
func (s Source) load() (setting, error) {
	if len(s.Data) > MaxValuesSize {
		return setting{}, s.fault(0, fmt.Sprintf("the values are larger than the limit of %d MiB", MaxValuesSize>>20))
	}
	text, err := yamlfile.PlainText(s.Data)
	if err != nil {
		return setting{}, s.fault(0, err.Error())
	}
	roots, err := s.outline(text)
	if err != nil {
		return setting{}, err
	}
	table, err := loader.LoadValues(bytes.NewReader(text))
	if err != nil {
		return setting{}, s.fault(refusedLine(text, err), err.Error())
	}
	root := locate(table, roots, yamlfile.Position{File: s.Label})
	if line, found := root.lineBelow(maxDepth); found {
		return setting{}, s.fault(line, fmt.Sprintf("the values are nested deeper than the limit of %d levels", maxDepth))
	}
	return root, nil
}

// lineBelow returns the line of a value that lies more than depth levels within s.
func (s setting) lineBelow(depth int) (line int, found bool) {
	if depth < 0 {
		return s.places[0].Line, true
	}
	for _, child := range slices.AppendSeq(slices.Clip(s.items), maps.Values(s.keys)) {
		if line, found := child.lineBelow(depth - 1); found {
			return line, true
		}
	}
	return 0, false
}

func (s Source) fault(line int, cause string) error {
	return yamlfile.Faults{{Position: yamlfile.Position{File: s.Label, Line: line}, Cause: cause}}
}

// outline parses each document of text, divided where Helm divides them.
func (s Source) outline(text []byte) ([]written, error) {
	var roots []written
	start, end, offset, line, weight := 0, 0, 0, 0, 0
	documents := 0
	finish := func() error {
		if start == end {
			return nil
		}
		if documents++; documents > maxDocuments {
			return s.fault(offset+1, fmt.Sprintf("the values hold more than the limit of %d documents", maxDocuments))
		}
		file, err := yamlfile.Parse(s.Label, text[start:end])
		if faults, ok := errors.AsType[yamlfile.Faults](err); ok {
			return s.fault(faults[0].Position.Line+offset, faults[0].Cause)
		} else if err != nil {
			return err
		}
		root := file.Root()
		at := root.Position().Line + offset
		switch {
		case root.IsNull():
			return nil
		case !root.IsMapping():
			return s.fault(at, "values must be a mapping, such as `key: value`")
		}
		if weight += weigh(root); weight > maxExpansion {
			return s.fault(at, fmt.Sprintf("the values expand to more than the limit of %d MiB", maxExpansion>>20))
		}
		roots = append(roots, written{root, offset})
		return nil
	}
	for content := range bytes.Lines(text) {
		if bytes.HasPrefix(content, []byte("---")) {
			if err := finish(); err != nil {
				return nil, err
			}
			start, offset = end, line
		}
		end += len(content)
		line++
	}
	err := finish()
	return roots, err
}

// weigh returns about how many bytes n takes with its aliases written out.
func weigh(n yamlfile.Node) int {
	const overhead = 16
	weight := overhead
	switch {
	case n.IsMapping():
		m, _ := n.Mapping()
		for _, key := range m.Keys() {
			weight += len(key) + weigh(m.Get(key))
		}
	case n.IsList():
		for _, item := range n.Items() {
			weight += weigh(item)
		}
	default:
		text, _ := n.Text()
		weight += len(text)
	}
	return weight
}

// refusedLine finds the line at fault by bisection, since Helm's message has none or counts from the document's start.
func refusedLine(text []byte, failure error) int {
	var ends []int
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		_, err := loader.LoadValues(bytes.NewReader(text[:ends[i]]))
		return err != nil && err.Error() == failure.Error()
	})
}

// locate gives value, and all within it, the line of the last of its spellings.
// A key that Helm respells, as it does yes to true, has none and takes its parent's place.
func locate(value any, spellings []written, place yamlfile.Position) setting {
	var last written
	if len(spellings) > 0 {
		last = spellings[len(spellings)-1]
		place.Line = last.node.Position().Line + last.offset
	}
	s := setting{places: []yamlfile.Position{place}}
	switch value := value.(type) {
	case map[string]any:
		byKey := map[string][]written{}
		for _, w := range spellings {
			m, _ := w.node.Mapping()
			for _, key := range m.Keys() {
				byKey[key] = append(byKey[key], written{m.Get(key), w.offset})
			}
		}
		s.keys = make(map[string]setting, len(value))
		for key, child := range value {
			s.keys[key] = locate(child, byKey[key], place)
		}
	case []any:
		items := last.node.Items()
		s.items = make([]setting, len(value))
		for i, child := range value {
			var spelling []written
			if i < len(items) {
				spelling = []written{{items[i], last.offset}}
			}
			s.items[i] = locate(child, spelling, place)
		}
	default:
		s.scalar = value
	}
	return s
}
