package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/diff"
)

// A difference is what plan or diff has found, as it is shown to people.
type difference struct {
	lines    []diff.Line
	differs  int
	unknown  int
	tally    map[string]int // by "artifact add", "object change" and so on
	markdown bool
}

var actionMarks = map[api.Action]diff.Mark{api.ActionAdd: diff.Plus, api.ActionRemove: diff.Minus, api.ActionChange: diff.Tilde}

func (d *difference) note(mark diff.Mark, format string, args ...any) {
	d.lines = append(d.lines, diff.Line{Mark: mark, Text: fmt.Sprintf(format, args...)})
}

func (d *difference) count(what, action string) {
	if d.tally == nil {
		d.tally = map[string]int{}
	}
	d.tally[what+" "+action]++
}

// addArtifact notes a change. One that is kept, held and above suspicion is only counted.
func (d *difference) addArtifact(c api.Change, planned bool) {
	d.count("artifact", string(c.Action))
	mark, differs := actionMarks[c.Action]
	if differs {
		d.differs++
	} else if c.Action == api.ActionKeep && c.Cached && len(c.Warnings) == 0 {
		return
	}
	state := func(version string, hash digest.Digest) string {
		if hash.IsZero() {
			return version
		}
		return strings.TrimSpace(version + " " + short(hash))
	}
	from, to := state(c.FromVersion, c.From), state(c.ToVersion, c.To)
	text := strings.TrimSpace(c.Name + "  " + cmp.Or(to, from))
	if c.Action == api.ActionChange {
		text = c.Name + "  " + from + " -> " + cmp.Or(to, c.URL)
	}
	switch {
	case !planned || c.Action == api.ActionRemove:
	case !c.Cached && c.URL == "" && c.ToVersion == "" && !c.To.IsZero():
		text += "  (not cached, and has no URL)"
	case !c.Cached:
		text += "  (to be downloaded)"
	case c.To.IsZero():
		text += "  (unpinned: its origin will be asked)"
	default:
		text += "  (cached)"
	}
	d.note(cmp.Or(mark, diff.Plain), "%s", text)
	for _, w := range c.Warnings {
		d.note(diff.Caution, "    %s", w.Message)
	}
}

func (d *difference) addObjects(changes []diff.Change) {
	for _, c := range changes {
		d.count("object", string(c.Action))
		if d.lines = append(d.lines, c.Lines()...); c.Action == diff.Unknown {
			d.unknown++
		} else {
			d.differs++
		}
	}
}

// summary has only our own words and numbers, so it is safe as Markdown.
func (d *difference) summary() string {
	var sentences []string
	if d.differs+d.unknown == 0 {
		sentences = append(sentences, "No difference.")
	}
	for _, what := range []string{"Artifact", "Object"} {
		var parts []string
		for _, word := range [][2]string{{"add", "added"}, {"change", "changed"}, {"remove", "removed"}, {"keep", "kept"}, {"check", "to check"}, {"unknown", "unknown"}} {
			if n := d.tally[strings.ToLower(what)+" "+word[0]]; n > 0 {
				parts = append(parts, fmt.Sprintf("%d %s", n, word[1]))
			}
		}
		if len(parts) > 0 {
			sentences = append(sentences, what+"s: "+strings.Join(parts, ", ")+".")
		}
	}
	return strings.Join(sentences, " ")
}

var (
	colours   = map[diff.Mark]string{diff.Plus: "\x1b[32m", diff.Minus: "\x1b[31m", diff.Tilde: "\x1b[1m", diff.Caution: "\x1b[33m"}
	backticks = regexp.MustCompile("`+")
)

func (d *difference) print(p *printer) {
	if !d.markdown {
		coloured := p.isTerminal() && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		for _, line := range d.lines {
			if text := printable(string(line.Mark) + " " + line.Text); coloured && line.Mark != diff.Plain {
				p.write(colours[line.Mark] + text + "\x1b[0m\n")
			} else {
				p.write(text + "\n")
			}
		}
		p.linef("%s", d.summary())
		return
	}
	if p.linef("**%s**", d.summary()); len(d.lines) == 0 {
		return
	}
	// Inside a fence that is longer than any run of backticks in it, every name and value stays text.
	fence := "```"
	for _, line := range d.lines {
		for _, run := range backticks.FindAllString(line.Text, -1) {
			fence = max(fence, run+"`")
		}
	}
	p.write("\n" + fence + "diff\n")
	for _, line := range d.lines {
		p.linef("%s %s", line.Mark, line.Text)
	}
	p.write(fence + "\n")
}

// verdict gives the exit status: a difference outranks what could not be checked.
func (d *difference) verdict() error {
	switch {
	case d.differs > 0:
		return errFailed
	case d.unknown > 0:
		return fmt.Errorf("could not check %s", count(d.unknown, "object"))
	}
	return nil
}

// couldNotCompare keeps exit status 1 for a difference: a failure that has been reported becomes status 2.
func couldNotCompare(err error) error {
	if errors.Is(err, errFailed) {
		return errors.New("could not compare, for the reasons above")
	}
	return err
}
