package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/larder-cache/larder/api/digest"
)

// printer is the one way that text reaches the terminal. Much of that text comes from files and servers,
// so none of it may move the cursor, start a line of its own, or reverse what follows.
type printer struct {
	w   io.Writer
	err error // the first failure to write
}

func (p *printer) write(text string) {
	if p.err == nil {
		_, p.err = io.WriteString(p.w, text)
	}
}

// linef prints exactly one line.
func (p *printer) linef(format string, args ...any) {
	p.write(printable(fmt.Sprintf(format, args...)) + "\n")
}

// verbatim prints a document that a program may read, and so must not be altered. Only a terminal gets its controls escaped.
func (p *printer) verbatim(text string) {
	if !p.isTerminal() {
		p.write(text)
		return
	}
	for line := range strings.Lines(text) {
		p.linef("%s", strings.TrimRight(line, "\r\n"))
	}
}

func (p *printer) isTerminal() bool {
	f, ok := p.w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// table prints rows in aligned columns.
func (p *printer) table(rows [][]string) {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable(cell)
		}
		_, _ = io.WriteString(w, strings.Join(cells, "\t")+"\n") // A strings.Builder never fails.
	}
	_ = w.Flush()
	for line := range strings.Lines(aligned.String()) {
		p.write(strings.TrimRight(line, " \n") + "\n")
	}
}

// section prints items as a table after an empty line, or nothing if there are none.
func section[Item any](p *printer, items []Item, headings []string, row func(Item) []string) {
	if len(items) == 0 {
		return
	}
	rows := [][]string{{}, headings}
	for _, item := range items {
		rows = append(rows, row(item))
	}
	p.table(rows)
}

// json prints one JSON document. It also escapes the controls that JSON would allow as they are.
func (p *printer) json(document any) error {
	var encoded, safe strings.Builder
	enc := json.NewEncoder(&encoded)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(document); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r == '\n' || !isControl(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	p.write(safe.String())
	return p.err
}

// show prints a command's result: document under --json, and otherwise whatever text prints.
func (a *app) show(document any, text func()) error {
	if a.json {
		return a.stdout.json(document)
	}
	text()
	return nil
}

func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// printable returns text with each control character written as its Go escape.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if isControl(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func size(n int64) string { return humanize.Bytes(uint64(max(n, 0))) }

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes text for a command that a person may paste.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// moment prints a time, or "never" for the zero one.
func moment(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.UTC().Format(time.RFC3339)
}

// short abbreviates a hash for a table.
func short(d digest.Digest) string { return d.String()[:12] }

// count returns "1 file" or "2 files".
func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.FormatInt(int64(n), 10) + " " + noun
}
