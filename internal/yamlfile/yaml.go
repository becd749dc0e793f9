package yamlfile

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"

	"go.yaml.in/yaml/v3"
)

// parserPrefix is how the parser's messages begin.
var parserPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

func (f *File) parseYAML(text []byte) bool {
	roots, err := documents(text)
	if err != nil {
		f.explain(text, err)
		return false
	}
	if len(roots) > 1 {
		f.faultf(roots[1].Line, "a second YAML document begins here; the file must hold one")
		return false
	}
	if len(roots) == 1 {
		f.root = roots[0]
	}
	return true
}

// documents returns the top nodes of the first two documents that are not empty.
func documents(text []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for dec := yaml.NewDecoder(bytes.NewReader(text)); len(roots) < 2; {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if len(doc.Content) > 0 && !isNull(doc.Content[0]) {
			roots = append(roots, doc.Content[0])
		}
	}
	return roots, nil
}

// explain records a syntax error. The parser names the line where the enclosing block began, or none,
// so the line at fault is found by bisection: it ends the shortest beginning of text that fails in the same way.
func (f *File) explain(text []byte, failure error) {
	lines := slices.Collect(bytes.Lines(text))
	ends := make([]int, len(lines))
	end := 0
	for i, line := range lines {
		end += len(line)
		ends[i] = end
	}
	at := sort.Search(len(lines)-1, func(i int) bool {
		_, err := documents(text[:ends[i]])
		return err != nil && err.Error() == failure.Error()
	})

	cause := "not valid YAML: " + parserPrefix.ReplaceAllString(failure.Error(), "")
	indent := lines[at][:len(lines[at])-len(bytes.TrimLeft(lines[at], " \t\u00a0"))]
	switch {
	case bytes.ContainsRune(indent, '\t'):
		cause = "this line is indented with a tab; YAML allows only spaces"
	case bytes.ContainsRune(indent, '\u00a0'):
		cause = "this line is indented with a no-break space, as text copied from a web page can be; use plain spaces"
	}
	f.faultf(at+1, "%s", cause)
}
