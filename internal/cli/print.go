package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"

	"golang.org/x/term"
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

// orEmpty makes a list that is [] in JSON, and never null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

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
