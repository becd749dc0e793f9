package yamlfile

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// The parser says where a node begins. This file finds where it ends.

const (
	quotedStyles = yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle
	blockStyles  = yaml.LiteralStyle | yaml.FoldedStyle
)

func isWhite(r rune) bool { return r == ' ' || r == '\t' || r == '\n' || isSeparator(r) }

// skip returns the first offset from i on whose character is not in set.
func (s *source) skip(i int, set string) int {
	for i < len(s.text) && strings.ContainsRune(set, s.text[i]) {
		i++
	}
	return i
}

// skipBack returns where the spaces that end at i begin.
func (s *source) skipBack(i int) int {
	for s.at(i-1) == ' ' || s.at(i-1) == '\t' {
		i--
	}
	return i
}

// token returns the first offset from i on that is neither white space nor comment.
func (s *source) token(i int) int {
	for ; i < len(s.text); i++ {
		if s.text[i] == '#' {
			i = s.lineEnd(i)
		} else if !isWhite(s.text[i]) {
			break
		}
	}
	return i
}

func (s *source) beginsLine(i int) bool { return s.at(s.skipBack(i)-1) == '\n' }

// endsLine reports whether at most a comment follows i on its line.
func (s *source) endsLine(i int) bool {
	next := s.at(s.skip(i, " \t"))
	return next == '\n' || next == '#'
}

// start returns where n begins, with its anchor and tag.
func (s *source) start(n *yaml.Node) int {
	return min(s.lines[min(n.Line, len(s.lines))-1]+n.Column-1, len(s.text)-1)
}

// body returns where n's anchor and tag end, or where n begins if it has neither.
func (s *source) body(n *yaml.Node) int {
	i := s.start(n)
	anchor := n.Anchor != ""
	for tag := true; ; {
		switch next := s.token(i); {
		case anchor && s.at(next) == '&':
			i, anchor = next+1+len(n.Anchor), false
		case tag && s.at(next) == '!' && (!isEmpty(n) || n.Style&yaml.TaggedStyle != 0):
			for i, tag = next, false; !isWhite(s.at(i)); {
				i++
			}
		default:
			return i
		}
	}
}

// isEmpty reports whether n is a value that is left out.
func isEmpty(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Value == "" && n.Style&(quotedStyles|blockStyles) == 0
}

// end returns the offset after n's last character.
func (s *source) end(n *yaml.Node) int {
	switch {
	case n.Kind == yaml.AliasNode:
		return s.start(n) + 1 + utf8.RuneCountInString(n.Value)
	case isEmpty(n):
		return s.body(n)
	case n.Kind == yaml.ScalarNode:
		return s.scalarEnd(n, s.token(s.body(n)))
	}
	open := s.token(s.body(n))
	end := open + 1
	if last := len(n.Content) - 1; last > 0 && n.Kind == yaml.MappingNode {
		end = s.entry(n.Content[last-1], n.Content[last]).end
	} else if last >= 0 {
		end = s.end(n.Content[last])
	}
	if n.Style&yaml.FlowStyle == 0 || n.Kind == yaml.MappingNode && s.at(open) != '{' { // A pair in a list needs no braces.
		return end
	}
	end, _ = s.comma(end)
	return s.token(end) + 1
}

// comma returns the offset after the comma that follows i, or i if none does.
func (s *source) comma(i int) (int, bool) {
	if next := s.token(i); s.at(next) == ',' {
		return next + 1, true
	}
	return i, false
}

func (s *source) scalarEnd(n *yaml.Node, i int) int {
	if n.Style&quotedStyles != 0 {
		return s.quotedEnd(i)
	}
	header := i
	if n.Style&blockStyles != 0 {
		i = s.lineEnd(i)
	}
	// Without quotes there are no escapes, so all but the white space stands in the file as it does in the value.
	for _, r := range n.Value {
		if !isWhite(r) {
			for i < len(s.text) && isWhite(s.text[i]) {
				i++
			}
			i++
		}
	}
	if n.Style&blockStyles == 0 {
		return i
	}
	// Blank lines at the end may be part of the value.
	filled := strings.TrimRightFunc(n.Value, isWhite)
	blank := strings.Count(n.Value[len(filled):], "\n")
	strip := strings.Contains(string(s.text[header:s.skip(header, "|>+-123456789")]), "-")
	if !strip && filled != "" {
		blank-- // That one ends the last line of text.
	}
	for i = s.lineEnd(i); blank > 0; blank-- {
		i = s.lineEnd(i + 1)
	}
	return i
}

func (s *source) quotedEnd(open int) int {
	mark := s.at(open)
	for i := open + 1; i < len(s.text); i++ {
		switch r := s.text[i]; {
		case mark == '"' && r == '\\', mark == '\'' && r == mark && s.at(i+1) == mark:
			i++
		case r == mark:
			return i + 1
		}
	}
	return len(s.text)
}

// entry is where a key and its value stand.
type entry struct {
	key, value    *yaml.Node
	start, keyEnd int
	colon         int // the offset after it, or 0 if the key stands alone
	end           int
}

func (s *source) entry(key, value *yaml.Node) entry {
	e := entry{key: key, value: value, start: s.start(key), keyEnd: s.end(key)}
	if before := s.skipBack(e.start) - 1; s.at(before) == '?' {
		e.start = before
	}
	e.end = e.keyEnd
	if next := s.token(e.keyEnd); s.at(next) == ':' {
		e.colon, e.end = next+1, next+1
	}
	if !isEmpty(value) || value.Anchor != "" || value.Style != 0 {
		e.end = s.end(value)
	}
	return e
}
