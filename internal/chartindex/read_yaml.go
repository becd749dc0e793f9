package chartindex

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxPunctuation bounds the tree that is held at once, whose nodes take some 150 bytes each.
const maxPunctuation = 4 << 20

var (
	entriesLine = regexp.MustCompile(`^["']?(?i:entries)["']?[ \t]*:\s*(#.*\s*)?$`)
	settingLine = regexp.MustCompile(`^["']?[\w.-]+["']?[ \t]*:[ \t]+[^\s#|>&\[{]`)
	sectionLine = regexp.MustCompile(`^["']?[\w.-]+["']?[ \t]*:(\s|$)`)
)

// collectYAML reads entry by entry, which keeps memory low and a syntax error within its entry.
// Where that cannot be the whole story, as with an alias of another entry, it parses the document.
func collectYAML(data []byte) (*collector, error) {
	s := splitter{collector: newCollector(len(data)), data: data}
	s.split()
	if s.chartIndent > 0 && !s.unusual {
		return s.collector, nil
	}
	whole, err := collectDocument(data)
	if err != nil && len(s.versions) > 0 {
		return s.collector, nil
	}
	return whole, err
}

// piece is a kind of run of lines that can be parsed alone.
type piece int

const (
	otherPiece piece = iota // anything outside entries
	chartPiece              // a chart's name, and its value unless that is a block list
	entryPiece              // a member of that list
)

// splitter cuts block-style YAML into pieces by indentation.
type splitter struct {
	*collector
	data    []byte
	unusual bool // a piece could not be understood alone

	piece piece
	start int    // where the piece began
	chart string // empty if the name's line was damaged, so that entries go by their own

	inEntries                bool
	listMayStart             bool // the last line was a chart's name
	chartIndent, entryIndent int  // zero until known
}

func (s *splitter) split() {
	offset := 0
	for line := range bytes.Lines(s.data) {
		if s.chartIndent > 0 && (bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("..."))) {
			break // Helm reads only the first document.
		}
		if next, starts := s.classify(line); starts {
			s.finish(offset)
			s.piece, s.start = next, offset
		}
		offset += len(line)
	}
	s.finish(offset)
}

// classify reports whether line starts a piece, and of what kind.
func (s *splitter) classify(line []byte) (next piece, starts bool) {
	content := bytes.TrimLeft(line, " ")
	indent := len(line) - len(content)
	if len(content) == 0 || content[0] == '\n' || content[0] == '#' || content[0] == '\t' {
		return 0, false
	}
	switch {
	case indent == 0 && entriesLine.Match(line):
		s.inEntries, s.entryIndent = true, 0
		return otherPiece, true
	case !s.inEntries:
		return 0, false
	case indent == 0 && sectionLine.Match(line):
		// Nothing can be nested under a one-line setting, so any indented lines after it are still entries.
		s.inEntries = settingLine.Match(line)
		return otherPiece, true
	case s.chartIndent == 0:
		s.chartIndent = indent
	}
	dash := content[0] == '-' && (len(content) == 1 || content[1] == ' ' || content[1] == '\n')
	listMayStart := s.listMayStart
	s.listMayStart = false
	switch {
	case dash && (listMayStart || indent <= s.entryIndent):
		if listMayStart {
			s.entryIndent = indent
		}
		return entryPiece, true
	case indent <= s.chartIndent:
		s.listMayStart = true
		return chartPiece, true
	}
	return 0, false
}

// finish converts the piece that ends at end.
func (s *splitter) finish(end int) {
	if s.piece == otherPiece {
		return
	}
	// Under a key, a line that is indented too little is an error and not the end of the document.
	top, err := parseYAML(append([]byte("piece:\n"), s.data[s.start:end]...))
	var value *yaml.Node
	if err == nil {
		value = mapping(top)["piece"]
	}
	if s.piece == chartPiece {
		s.finishChart(value)
		return
	}
	if err != nil {
		s.unusual = s.unusual || strings.Contains(err.Error(), "unknown anchor")
		s.skip(s.chart, fmt.Errorf("it is not valid YAML: %w", err))
		return
	}
	for _, entry := range items(value) {
		s.add(s.chart, entry)
	}
}

func (s *splitter) finishChart(charts *yaml.Node) {
	s.chart = ""
	if !is(charts, yaml.MappingNode) {
		s.unusual = true
		s.skip("", errors.New("its name is not valid YAML"))
	}
	for chart, list := range pairs(charts) {
		if text(list) == "" {
			s.chart = chart
		}
		s.addAll(chart, list)
	}
}

// collectDocument reads YAML of any layout, at the price of holding its whole tree.
func collectDocument(data []byte) (*collector, error) {
	top, err := parseYAML(data)
	if err != nil {
		return nil, fmt.Errorf("it is not valid YAML: %w", err)
	}
	c, found := newCollector(len(data)), false
	for key, entries := range pairs(top) {
		if !strings.EqualFold(key, "entries") || !is(entries, yaml.MappingNode) {
			continue
		}
		if entries.Alias != nil && !c.afford(entries) {
			return nil, errExpansion
		}
		found = true
		for chart, list := range pairs(entries) {
			c.addAll(chart, list)
		}
	}
	if !found {
		return nil, errNoEntries
	}
	return c, nil
}

// parseYAML returns the top node of a document, less any characters that YAML forbids.
func parseYAML(data []byte) (*yaml.Node, error) {
	punctuation := 0
	for _, mark := range []string{"\n", ",", "[", "{", "- ", "? "} {
		punctuation += bytes.Count(data, []byte(mark))
	}
	if punctuation > maxPunctuation {
		return nil, errors.New("too many values to read in this layout; use JSON, or YAML as helm writes it")
	}
	var document yaml.Node
	if err := yaml.NewDecoder(strings.NewReader(printable(string(data)))).Decode(&document); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(document.Content) == 0 {
		return &document, nil
	}
	return document.Content[0], nil
}
