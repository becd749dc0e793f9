package chartindex

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxIndex = 256 << 20

var (
	errNoEntries = errors.New(`it has no "entries" mapping`)
	errExpansion = errors.New("it nests too deeply or its aliases expand too far")
)

// Read reads an index of up to 256 MiB, in YAML or JSON. It mends what it can, and a bad entry
// costs only itself. What is no index, or has only bad entries, is an error, so that a broken
// answer is never mistaken for an empty repository.
func Read(r io.Reader) (*Index, error) {
	x, err := read(r)
	if err != nil {
		return nil, fmt.Errorf("read the index: %w", err)
	}
	return x, nil
}

func read(r io.Reader) (*Index, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxIndex+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxIndex {
		return nil, fmt.Errorf("it is over the limit of %d MiB", maxIndex>>20)
	}
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		return nil, errors.New("it is compressed with gzip")
	}
	c, err := collect(toUTF8(data))
	if err != nil {
		return nil, err
	}
	if len(c.versions) == 0 && c.skipped > 0 {
		return nil, fmt.Errorf("every entry is bad; the first, of %w", c.firstFault)
	}
	x := newIndex(c.versions)
	x.skipped = c.skipped
	return x, nil
}

// collect chooses how to read data.
func collect(data []byte) (*collector, error) {
	switch start := bytes.TrimSpace(data); {
	case len(start) == 0:
		return nil, errors.New("it is empty")
	case start[0] == '<':
		return nil, errors.New("it is an HTML or XML page")
	case start[0] == '{':
		return collectJSON(data)
	}
	return collectYAML(data)
}

// toUTF8 undoes what editors on Windows do: a byte order mark, UTF-16, and other line ends.
func toUTF8(data []byte) []byte {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if !utf8.Valid(data) {
		// The decoder cannot fail: it replaces what it does not understand.
		data, _, _ = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	}
	if bytes.ContainsRune(data, '\r') {
		data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	return data
}

// collector gathers the good entries and counts the bad.
type collector struct {
	versions   []Version
	seen       map[[2]string]bool
	skipped    int
	firstFault error
	allowance  int // how many more bytes aliases may add to the whole index
}

func newCollector(size int) *collector {
	return &collector{seen: map[[2]string]bool{}, allowance: 16*maxExpansion + 4*size}
}

// addAll adds a chart's list of entries.
func (c *collector) addAll(chart string, list *yaml.Node) {
	if list.Alias != nil && !c.afford(list) {
		c.skip(chart, errExpansion)
		return
	}
	for _, entry := range items(list) {
		c.add(chart, entry)
	}
}

func (c *collector) add(chart string, entry *yaml.Node) {
	if !c.afford(entry) {
		c.skip(chart, errExpansion)
		return
	}
	v, err := newVersion(chart, entry)
	if err != nil {
		c.skip(chart, err)
	} else if key := [2]string{v.Chart, v.Version}; !c.seen[key] {
		c.seen[key] = true
		c.versions = append(c.versions, v)
	}
}

// afford reports whether n fits, and pays for finding out.
func (c *collector) afford(n *yaml.Node) bool {
	granted := min(c.allowance, maxExpansion)
	left := granted
	ok := fits(n, &left, 0, false)
	c.allowance -= granted - max(left, 0)
	return ok
}

func (c *collector) skip(chart string, fault error) {
	if c.skipped++; c.firstFault == nil {
		c.firstFault = fmt.Errorf("chart %.60q: %w", chart, fault)
	}
}
