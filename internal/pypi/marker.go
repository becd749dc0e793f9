package pypi

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// environment is the one machine that markers are evaluated for. It asks for no extra.
var environment = map[string]string{
	"extra":                          "",
	"implementation_name":            "cpython",
	"implementation_version":         "3.13.0",
	"os_name":                        "posix",
	"platform_machine":               "x86_64",
	"platform_python_implementation": "CPython",
	"platform_release":               "",
	"platform_system":                "Linux",
	"platform_version":               "",
	"python_full_version":            "3.13.0",
	"python_implementation":          "CPython",
	"python_version":                 "3.13",
	"sys_platform":                   "linux",
}

// maxMarker bounds the depth of brackets, and so the stack.
const maxMarker = 4 << 10

var markerToken = regexp.MustCompile(`"[^"]*"|'[^']*'|[\w.]+|[<>=!~]+|\S`)

// marker is the tokens of a PEP 508 marker that are still to be read.
type marker struct{ tokens []string }

func evaluateMarker(text string) (bool, error) {
	if len(text) > maxMarker {
		return false, fmt.Errorf("the marker is over the limit of %d bytes", maxMarker)
	}
	m := marker{markerToken.FindAllString(text, -1)}
	holds, err := m.or()
	if err == nil && len(m.tokens) > 0 {
		err = fmt.Errorf("unexpected %q in the marker", m.next())
	}
	return holds, err
}

func (m *marker) or() (bool, error) {
	holds, err := m.and()
	for err == nil && m.accept("or") {
		var next bool
		next, err = m.and()
		holds = holds || next
	}
	return holds, err
}

func (m *marker) and() (bool, error) {
	holds, err := m.term()
	for err == nil && m.accept("and") {
		var next bool
		next, err = m.term()
		holds = holds && next
	}
	return holds, err
}

func (m *marker) term() (bool, error) {
	if m.accept("(") {
		holds, err := m.or()
		if err == nil && !m.accept(")") {
			err = errors.New("the marker lacks a closing bracket")
		}
		return holds, err
	}
	left, err := m.value()
	if err != nil {
		return false, err
	}
	operator := m.next()
	if operator == "not" {
		operator += " " + m.next()
	}
	right, err := m.value()
	if err != nil {
		return false, err
	}
	return compareValues(left, operator, right)
}

func (m *marker) value() (string, error) {
	token := m.next()
	if len(token) >= 2 && (token[0] == '"' || token[0] == '\'') {
		return token[1 : len(token)-1], nil
	}
	// Older metadata writes sys.platform for sys_platform.
	if value, ok := environment[strings.ReplaceAll(token, ".", "_")]; ok {
		return value, nil
	}
	return "", fmt.Errorf("want a marker variable or quoted text, found %q", token)
}

func (m *marker) next() (token string) {
	if len(m.tokens) > 0 {
		token, m.tokens = m.tokens[0], m.tokens[1:]
	}
	return token
}

func (m *marker) accept(token string) bool {
	if len(m.tokens) == 0 || m.tokens[0] != token {
		return false
	}
	m.next()
	return true
}

// compareValues compares as versions where both sides are, and otherwise as text.
func compareValues(left, operator, right string) (bool, error) {
	if s, err := parseSpecifier(operator + right); err == nil && s.operator == operator {
		if v, ok := parseVersion(left); ok {
			return s.allows(v, left), nil
		}
	}
	switch operator {
	case "in":
		return strings.Contains(right, left), nil
	case "not in":
		return !strings.Contains(right, left), nil
	case "==", "===":
		return left == right, nil
	case "!=":
		return left != right, nil
	case "<":
		return left < right, nil
	case "<=":
		return left <= right, nil
	case ">":
		return left > right, nil
	case ">=":
		return left >= right, nil
	}
	return false, fmt.Errorf("the marker cannot compare %q and %q with %q", left, right, operator)
}
