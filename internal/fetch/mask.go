package fetch

import (
	"regexp"
	"strings"
)

const masked = "***"

var (
	parameter  = regexp.MustCompile(`[^&;]+`)
	secretName = regexp.MustCompile(`(?i)token|secret|key|sig|pass|pwd|auth|cred|session|jwt|hmac|licen[cs]e|ticket|policy|^(code|sas|sid|pw)$`)
	// A long unbroken run is rarely a word, and a URL within a URL has secrets of its own.
	secretValue  = regexp.MustCompile(`[A-Za-z0-9]{24}|://.*[?@]`)
	schemePrefix = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)
)

// Mask returns text that may be a URL in a form fit to show, as [URL.String] does.
// Where a malformed URL leaves doubt about what is secret, it hides more.
func Mask(raw string) string {
	if u, err := ParseURL(raw); err == nil {
		return u.String()
	}
	raw = strings.TrimSpace(raw)
	scheme := schemePrefix.FindString(raw)
	rest := raw[len(scheme):]
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		if strings.ContainsAny(rest[:at], "?#") {
			// Either a password holds the "?" or a query holds the "@": neither side is safe.
			return printable(scheme + masked)
		}
		rest = rest[at+1:]
	}
	rest, _, _ = strings.Cut(rest, "#")
	return printable(scheme + maskQuery(rest[:min(len(rest), MaxURLLength)]))
}

func maskQuery(text string) string {
	base, query, ok := strings.Cut(text, "?")
	if !ok {
		return text
	}
	return base + "?" + parameter.ReplaceAllStringFunc(query, func(param string) string {
		name, value, _ := strings.Cut(param, "=")
		switch {
		case secretValue.MatchString(unescape(name)):
			return masked
		case value != "" && (secretName.MatchString(unescape(name)) || secretValue.MatchString(unescape(value))):
			return name + "=" + masked
		default:
			return param
		}
	})
}
