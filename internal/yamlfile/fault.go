package yamlfile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Position is a place in a file. Lines count from 1; 0 means the file as a whole.
type Position struct {
	File string
	Line int
}

// String returns "file:line", the form that editors follow.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Fault is one thing wrong at one place.
type Fault struct {
	Position Position
	Cause    string
}

// Faults is an error with one line for each fault.
type Faults []Fault

func (fs Faults) Error() string {
	lines := make([]string, len(fs))
	for i, f := range fs {
		lines[i] = f.Position.String() + ": " + f.Cause
	}
	return strings.Join(lines, "\n")
}

// Err returns the faults in file order, or nil if there are none.
// A fault met many times, through aliases of one anchor, is listed once.
func (fs Faults) Err() error {
	if len(fs) == 0 {
		return nil
	}
	return Faults(slices.Compact(slices.SortedFunc(slices.Values(fs), func(a, b Fault) int {
		return cmp.Or(
			cmp.Compare(a.Position.File, b.Position.File),
			cmp.Compare(a.Position.Line, b.Position.Line),
			cmp.Compare(a.Cause, b.Cause),
		)
	})))
}

// quote makes a file's text fit for a message: visible, on one line, and short.
func quote(text string) string {
	const longest = 60
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return strconv.Quote(text)
}
