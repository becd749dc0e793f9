package yamlfile

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

var (
	// notText covers what YAML 1.1 or 1.2 reads as null, a boolean, a number, a date or a special key.
	notText = regexp.MustCompile(`(?i)^(~|null|y|n|yes|no|on|off|true|false|=|<<|[-+]?(\.inf|\.nan|[\d.][\d_.:]*(e[-+]?[\d_]+)?|0x[\da-f_]+|0[ob][-+\d_]+)|\d{4}-\d\d?-\d\d?([t ].*)?)$`)
	// notPlain matches text that would be taken for syntax without quotes.
	notPlain = regexp.MustCompile("^$|^[-?:,\\[\\]{}#&*!|>'\"%@` ]|^\\.\\.\\.|: | #|[: ]$")
)

// scalar writes text on one line: in the given style if that can hold it, or else in double quotes.
func scalar(text string, style yaml.Style, flow bool) string {
	switch {
	case style&yaml.DoubleQuotedStyle != 0, strings.ContainsFunc(text, needsEscape):
	case style&yaml.SingleQuotedStyle != 0:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	case notText.MatchString(text), notPlain.MatchString(text), flow && strings.ContainsAny(text, ",[]{}?"):
	case (&yaml.Node{Kind: yaml.ScalarNode, Value: text}).ShortTag() == strTag:
		return text
	}
	// These escapes mean the same in JSON and in YAML.
	out := []byte{'"'}
	for _, r := range text {
		switch {
		case r == '"', r == '\\':
			out = fmt.Appendf(out, `\%c`, r)
		case r == '\n':
			out = append(out, `\n`...)
		case needsEscape(r):
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = append(out, string(r)...)
		}
	}
	return string(out) + `"`
}

func needsEscape(r rune) bool { return r <= 0xffff && !unicode.IsPrint(r) }
