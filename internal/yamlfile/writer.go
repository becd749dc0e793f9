package yamlfile

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// writer turns planned changes into splices.
type writer struct {
	*source
	splices []splice
}

func (w *writer) put(from, to int, text string) {
	w.splices = append(w.splices, splice{from, to, text})
}

// results returns the edited bytes, the most faithful first. A missing last line end stays missing
// unless a block scalar that has come to end the file needs it.
func (w *writer) results() [][]byte {
	slices.SortStableFunc(w.splices, func(a, b splice) int { return cmp.Or(a.from-b.from, a.to-b.to) })
	data := w.spliced(w.splices)
	if data != nil && w.unclosed {
		return [][]byte{w.withoutLastLineEnd(data), data}
	}
	return [][]byte{data}
}

func (w *writer) change(c change) {
	flow := c.mapping.Style&yaml.FlowStyle != 0
	var entries []entry
	for pair := range slices.Chunk(c.mapping.Content, 2) {
		e := w.entry(pair[0], pair[1])
		if value, ok := c.replaced[len(entries)]; ok {
			w.replace(e, value, flow)
		}
		entries = append(entries, e)
	}
	if flow {
		w.changeFlow(c, entries)
	} else {
		w.changeBlock(c, entries)
	}
}

func (w *writer) replace(e entry, value string, flow bool) {
	old, style := e.value, e.value.Style
	if w.json {
		style = yaml.DoubleQuotedStyle
	}
	text := scalar(value, style, flow)
	if old.Style&blockStyles != 0 { // Its comment stands before its text.
		header := w.skip(w.token(w.body(old)), "|>+-123456789")
		text += string(w.text[header:w.lineEnd(header)])
	}
	inline := old.Kind == yaml.ScalarNode || old.Kind == yaml.AliasNode || old.Style&yaml.FlowStyle != 0
	if inline && !isEmpty(old) && (old.Style&yaml.TaggedStyle == 0 || old.Tag == strTag) {
		from := w.token(w.body(old))
		if flow && from == e.colon && e.key.Style&quotedStyles == 0 {
			text = " " + text
		}
		w.put(from, e.end, text)
		return
	}
	if old.Anchor != "" {
		text = "&" + old.Anchor + " " + text
	}
	if e.colon == 0 {
		w.put(e.end, e.end, ": "+text)
	} else {
		w.put(e.colon, e.end, " "+text)
	}
}

// pairs writes added entries in the manner of a neighbour, which may be the zero entry.
func (w *writer) pairs(added []edit, like entry, flow bool) []string {
	var style yaml.Style
	if w.json || flow && like.key != nil && like.key.Style&yaml.DoubleQuotedStyle != 0 {
		style = yaml.DoubleQuotedStyle
	}
	colon := ": "
	if w.json && w.isCompact(like) {
		colon = ":"
	}
	pairs := make([]string, len(added))
	for i, e := range added {
		pairs[i] = scalar(e.key, style, flow) + colon + scalar(e.value, style, flow)
	}
	return pairs
}

func (w *writer) isCompact(e entry) bool { return e.colon > 0 && !isWhite(w.at(e.colon)) }

func (w *writer) changeBlock(c change, entries []entry) {
	indent := strings.Repeat(" ", entries[0].start-w.lineStart(entries[0].start))
	onDash := !w.beginsLine(entries[0].start) // The entry shares its line with a list item's dash.
	for i, e := range entries {
		end := w.lineEnd(e.end)
		switch {
		case !c.removed[i]:
			for _, pair := range w.pairs(c.added[i], e, false) {
				w.put(end+1, end+1, indent+pair+"\n")
			}
			onDash = false
		case i == len(entries)-1 && len(c.removed) == len(entries):
			w.put(e.start, end, cmp.Or(strings.Join(w.pairs(c.added[-1], e, false), "\n"+indent), "{}"))
		case !onDash:
			w.put(w.lineStart(e.start), end+1, "")
		case w.skip(end+1, " ") == entries[i+1].start:
			w.put(e.start, entries[i+1].start, "")
		default: // A comment or a blank line follows, so the dash is left alone on its line.
			if i == 0 {
				e.start = w.skipBack(e.start)
			}
			w.put(e.start, end, "")
			onDash = false
		}
	}
}

func (w *writer) changeFlow(c change, entries []entry) {
	last := len(entries) - 1
	lastKept := last
	for c.removed[lastKept] {
		lastKept--
	}
	if lastKept < 0 {
		open := w.token(w.body(c.mapping)) + 1
		w.put(open, open, strings.Join(w.pairs(c.added[-1], entry{}, true), ", "))
	}
	for i, e := range entries {
		if c.removed[i] {
			w.removeFlow(e)
			continue
		}
		dropComma := false
		if i == lastKept && i < last {
			_, trailing := w.comma(entries[last].end)
			dropComma = !trailing
		}
		w.addFlow(e, w.pairs(c.added[i], e, true), dropComma)
	}
}

// removeFlow removes an entry with its comma, and its lines if it has them to itself.
func (w *writer) removeFlow(e entry) {
	end, comma := w.comma(e.end)
	switch {
	case w.beginsLine(e.start) && w.endsLine(end):
		w.put(w.lineStart(e.start), w.lineEnd(end)+1, "")
	case comma && !w.endsLine(end):
		w.put(e.start, w.skip(end, " \t"), "")
	default:
		w.put(e.start, end, "")
	}
}

// addFlow writes pairs after e, on lines of their own if e has its own. With dropComma, nothing is left after them.
func (w *writer) addFlow(e entry, pairs []string, dropComma bool) {
	end, comma := w.comma(e.end)
	if len(pairs) > 0 && w.beginsLine(e.start) && w.endsLine(end) {
		indent := string(w.text[w.lineStart(e.start):e.start])
		text := indent + strings.Join(pairs, ",\n"+indent)
		if !comma {
			w.put(e.end, e.end, ",")
		} else if !dropComma {
			text += ","
		}
		w.put(w.lineEnd(end)+1, w.lineEnd(end)+1, text+"\n")
		return
	}
	separator := ", "
	if w.json && w.isCompact(e) {
		separator = ","
	}
	for _, pair := range pairs {
		w.put(e.end, e.end, separator+pair)
	}
	if dropComma && w.endsLine(end) {
		w.put(end-1, end, "")
	} else if dropComma {
		w.put(end-1, w.skip(end, " \t"), "")
	}
}
