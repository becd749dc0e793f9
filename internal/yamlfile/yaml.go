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

// slipReach is how many lines before a syntax error its cause is looked for.
const slipReach = 3

// slips are common causes of a syntax error that the parser's own message does not name.
var slips = []struct {
	pattern *regexp.Regexp
	delayed bool // The error may come on a later line.
	cause   string
}{
	{regexp.MustCompile(`^ *\t`), false, "this line is indented with a tab; YAML allows only spaces"},
	{regexp.MustCompile(`^[\w -]*:?\x{a0}`), true, "this line has a no-break space, as text copied from a web page can; use plain spaces"},
	{regexp.MustCompile(`^\s*(//|/\*)`), true, "JSON has no comments, and those of YAML begin with #"},
	{regexp.MustCompile("^```"), false, "this line is a Markdown code fence; remove it"},
	{regexp.MustCompile(`^<{7} `), true, "this line begins a merge conflict; resolve it"},
}

func (f *File) parseYAML(text []byte) bool {
	roots, err := documents(text, f.most)
	if err != nil {
		f.explain(text, err)
		return false
	}
	if len(roots) > f.most && f.most == 1 {
		f.faultf(roots[1].Line, "a second YAML document begins here; the file must hold one")
		return false
	}
	if len(roots) > f.most {
		f.faultf(roots[f.most].Line, "the file holds more than the limit of %d documents", f.most)
		return false
	}
	if len(roots) > 0 {
		f.root, f.later = roots[0], roots[1:]
	}
	return true
}

// documents returns the top nodes of the documents that are not empty, stopping at one more than most.
func documents(text []byte, most int) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for dec := yaml.NewDecoder(bytes.NewReader(text)); len(roots) <= most; {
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
		_, err := documents(text[:ends[i]], f.most)
		return err != nil && err.Error() == failure.Error()
	})

	// The parser may take a slip for plain text, and stumble only on a later line.
	for i := at; i >= max(at-slipReach, 0); i-- {
		for _, slip := range slips {
			if slip.pattern.Match(lines[i]) && (i == at || slip.delayed) {
				f.faultf(i+1, "%s", slip.cause)
				return
			}
		}
	}
	f.faultf(at+1, "not valid YAML: %s", parserPrefix.ReplaceAllString(failure.Error(), ""))
}
