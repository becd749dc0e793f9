package diff

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"go.yaml.in/yaml/v3"

	"github.com/larder-cache/larder/internal/rbac"
)

// A Line is one line of a report. Its text may have any character but a line end.
type Line struct {
	Mark Mark
	Text string
}

// A Mark begins a line, and gives it its colour.
type Mark string

// The marks.
const (
	Plain   Mark = " "
	Plus    Mark = "+"
	Minus   Mark = "-"
	Tilde   Mark = "~"
	Caution Mark = "!"
)

var marks = map[Action]Mark{Added: Plus, Removed: Minus, Changed: Tilde, Unknown: Caution}

// String returns an ID as Kind.group namespace/name.
func (id ID) String() string {
	kind := strings.TrimSuffix(id.Kind+"."+id.Group, ".")
	return kind + " " + strings.TrimPrefix(id.Namespace+"/"+cmp.Or(id.Name, "*"), "/")
}

// Lines describes a change.
func (c Change) Lines() []Line {
	if c.Action == Unknown {
		return indented(Caution, "", c.String()+" is unknown: "+c.Reason)
	}
	lines := []Line{{marks[c.Action], c.String()}}
	for _, f := range c.Fields {
		lines = append(lines, f.lines()...)
	}
	lines = append(lines, permissionLines("    ", c.RBAC.Gained, c.RBAC.Lost)...)
	for _, s := range c.RBAC.Subjects {
		who := fmt.Sprintf("    for %s %s, in %s:", s.Kind, strings.TrimPrefix(s.Namespace+"/"+s.Name, "/"), cmp.Or(s.Scope, "the whole cluster"))
		lines = append(append(lines, Line{Plain, who}), permissionLines("      ", s.Gained, s.Lost)...)
		if s.Role != "" || s.Note != "" {
			lines = append(lines, Line{Caution, "      " + s.Role + ": " + s.Note})
		}
	}
	return lines
}

func (f Field) lines() []Line {
	from, _ := f.From.(string)
	to, _ := f.To.(string)
	if !strings.Contains(from, "\n") || !strings.Contains(to, "\n") {
		return append(valueLines(Minus, f.Path, f.From), valueLines(Plus, f.Path, f.To)...)
	}
	// A file inside an object, as in a ConfigMap, is compared line by line.
	lines := []Line{{Plain, "    " + f.Path + ":"}}
	for i, line := range strings.Split(strings.TrimSuffix(udiff.Unified("from", "to", from, to), "\n"), "\n") {
		if i < 2 || line == "" {
			continue // The names of the two files.
		}
		if mark := Mark(line[:1]); mark == Plus || mark == Minus {
			lines = append(lines, Line{mark, "      " + line[1:]})
		} else {
			lines = append(lines, Line{Plain, "      " + strings.TrimPrefix(line, " ")})
		}
	}
	return lines
}

func valueLines(mark Mark, path string, value any) []Line {
	if value == nil {
		return nil
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(value); err != nil {
		fmt.Fprint(&text, value)
	}
	written := strings.TrimSuffix(text.String(), "\n")
	_, isMap := value.(map[string]any)
	_, isList := value.([]any)
	if !isMap && !isList && !strings.Contains(written, "\n") {
		return []Line{{mark, "    " + path + ": " + written}}
	}
	return append([]Line{{mark, "    " + path + ":"}}, indented(mark, "      ", written)...)
}

func indented(mark Mark, indent, text string) (lines []Line) {
	for line := range strings.SplitSeq(text, "\n") {
		lines = append(lines, Line{mark, indent + line})
	}
	return lines
}

func permissionLines(indent string, gained, lost []rbac.Permission) (lines []Line) {
	describe := func(p rbac.Permission) string {
		what := cmp.Or(p.URL, strings.TrimSuffix(p.Resource+"."+p.Group, "."))
		if p.Name != "" {
			what += " named " + p.Name
		}
		return p.Verb + " " + what
	}
	for _, p := range lost {
		lines = append(lines, Line{Minus, indent + "may no longer " + describe(p)})
	}
	for _, p := range gained {
		if lines = append(lines, Line{Plus, indent + "may " + describe(p)}); p.Danger != "" {
			lines = append(lines, Line{Caution, indent + "  dangerous: " + p.Danger})
		}
	}
	return lines
}
