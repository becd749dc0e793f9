package yamlfile

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// source is a file's text as the parser saw it, tied to the bytes it came from. An offset counts characters.
type source struct {
	data     []byte
	order    binary.ByteOrder // nil for UTF-8
	json     bool
	text     []rune  // with LF line ends, and always a last one
	bytesAt  []int32 // where in data each character begins, and where the last ends
	lines    []int   // where each line begins
	unclosed bool    // The file lacks its last line end, which data has been given.
}

func newSource(f *File) *source {
	s := &source{data: f.data, order: utf16Order(f.data), json: f.json, lines: []int{0}}
	end := len(s.data)
	for at := 0; at < end; {
		r, size := s.decode(at)
		if r == '\r' {
			if next, more := s.decode(at + size); next == '\n' {
				size += more
			}
			r = '\n'
		}
		if r == '\x1a' {
			end = at
		} else if r != '\uFEFF' || len(s.text) > 0 {
			s.push(r, at)
		}
		at += size
	}
	if s.unclosed = s.at(len(s.text)-1) != '\n'; s.unclosed {
		lineEnd := s.encode("\n")
		s.push('\n', end)
		for i, r := range slices.Backward(s.text[:len(s.text)-1]) {
			if r == '\n' {
				lineEnd = s.bytes(i, i+1)
				break
			}
		}
		s.data = slices.Concat(s.data[:end], lineEnd, s.data[end:])
		end += len(lineEnd)
	}
	s.bytesAt = append(s.bytesAt, int32(end)) //nolint:gosec // maxSize bounds it.
	return s
}

func (s *source) push(r rune, at int) {
	s.text, s.bytesAt = append(s.text, r), append(s.bytesAt, int32(at)) //nolint:gosec // maxSize bounds it.
	if r == '\n' || !s.json && isSeparator(r) {
		s.lines = append(s.lines, len(s.text))
	}
}

// isSeparator reports whether r is one of the Unicode separators that the YAML parser counts as line ends.
func isSeparator(r rune) bool { return r == '\u2028' || r == '\u2029' }

// decode returns the character that begins at a byte of data, and its length.
func (s *source) decode(at int) (rune, int) {
	rest := s.data[at:]
	if s.order == nil || len(rest) == 0 {
		return utf8.DecodeRune(rest)
	}
	r := rune(s.order.Uint16(rest))
	if len(rest) >= 4 {
		if pair := utf16.DecodeRune(r, rune(s.order.Uint16(rest[2:]))); pair != utf8.RuneError {
			return pair, 4
		}
	}
	return r, 2
}

func (s *source) encode(text string) []byte {
	if s.order == nil {
		return []byte(text)
	}
	units := utf16.Encode([]rune(text))
	data := make([]byte, 2*len(units))
	for i, unit := range units {
		s.order.PutUint16(data[2*i:], unit)
	}
	return data
}

func (s *source) bytes(from, to int) []byte { return s.data[s.bytesAt[from]:s.bytesAt[to]] }

// at returns the character at i. The text is taken to lie between line ends.
func (s *source) at(i int) rune {
	if i < 0 || i >= len(s.text) {
		return '\n'
	}
	return s.text[i]
}

// splice replaces the characters between two offsets.
type splice struct {
	from, to int
	text     string
}

// spliced returns the bytes with the splices made, which must be in order, or nil if they overlap.
// A new line end copies the one just before it, or else that of its own line.
func (s *source) spliced(splices []splice) []byte {
	out := bytes.Clone(s.data[:s.bytesAt[0]])
	done := 0
	for _, sp := range splices {
		if sp.from < done || sp.to < sp.from || sp.to > len(s.text) {
			return nil
		}
		out = append(out, s.bytes(done, sp.from)...)
		for i, line := range strings.Split(sp.text, "\n") {
			if i > 0 {
				end := s.lineEnd(max(sp.from-1, 0))
				out = append(out, s.bytes(end, end+1)...)
			}
			out = append(out, s.encode(line)...)
		}
		done = sp.to
	}
	return append(out, s.data[s.bytesAt[done]:]...)
}

// withoutLastLineEnd takes from edited bytes the line end that newSource added.
func (s *source) withoutLastLineEnd(data []byte) []byte {
	tail := s.data[s.bytesAt[len(s.text)]:]
	for _, lineEnd := range []string{"\r\n", "\n", "\r"} {
		if body, ok := bytes.CutSuffix(data[:len(data)-len(tail)], s.encode(lineEnd)); ok {
			return slices.Concat(body, tail)
		}
	}
	return data
}

// lineStart returns where the line that holds offset i begins.
func (s *source) lineStart(i int) int {
	line, _ := slices.BinarySearch(s.lines, i+1)
	return s.lines[line-1]
}

// lineEnd returns the offset of the end of the line that holds offset i.
func (s *source) lineEnd(i int) int {
	line, _ := slices.BinarySearch(s.lines, i+1)
	return s.lines[min(line, len(s.lines)-1)] - 1
}
