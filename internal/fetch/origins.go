package fetch

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

// Origins says how to talk to particular origins. It never changes once loaded,
// and a nil *Origins has no entries.
type Origins struct {
	entries []*originEntry
}

// Spender is whom a download is for. The zero value may spend only the credentials that name no tokens.
type Spender struct {
	// Token is the name of the token that asked.
	Token string
	// Any stands for the service itself and its administrator, who may spend every credential.
	Any bool
}

// originEntry is one item of the origins file.
type originEntry struct {
	match    URL
	segments []string // of the match's path, decoded
	header   http.Header
	roots    *x509.CertPool // nil for the system's alone
	tokens   []string       // nil for everyone
}

// lookup returns the entry with the longest match for u, or nil.
func (o *Origins) lookup(u URL) *originEntry {
	if o == nil {
		return nil
	}
	segments, plain := pathSegments(u)
	if !plain {
		return nil
	}
	var best *originEntry
	for _, e := range o.entries {
		if e.covers(u, segments) && (best == nil || len(e.segments) > len(best.segments)) {
			best = e
		}
	}
	return best
}

func (e *originEntry) covers(u URL, segments []string) bool {
	return e.match.sameOrigin(u) && len(segments) >= len(e.segments) && slices.Equal(segments[:len(e.segments)], e.segments)
}

// permit refuses a spender that the entry does not list.
func (e *originEntry) permit(s Spender) error {
	if e.tokens == nil || s.Any || slices.Contains(e.tokens, s.Token) {
		return nil
	}
	who := "a request without a token"
	if s.Token != "" {
		who = fmt.Sprintf("the token %q", s.Token)
	}
	return &Error{Kind: Denied, Err: fmt.Errorf(
		"%s may not use the credential for %s; that entry of --origins lists the tokens that may", who, e.match)}
}

// pathSegments returns the decoded segments of u's path. If some server could
// read the path as leading out of its own beginning, plain is false.
func pathSegments(u URL) (segments []string, plain bool) {
	path, _, _ := strings.Cut(u.target, "?")
	if path = strings.TrimSuffix(path, "/"); path == "" {
		return nil, true
	}
	for segment := range strings.SplitSeq(path[1:], "/") {
		segment = unescape(segment)
		if hidesDots(segment) {
			return nil, false
		}
		segments = append(segments, segment)
	}
	return segments, true
}

// hidesDots reports whether a decoded segment holds a dot segment for any known kind of server: one that
// decodes again, splits at a backslash, or drops what follows a semicolon, a space or a NUL.
// An encoded slash alone is harmless, and GitLab and npm need it.
func hidesDots(segment string) bool {
	if !utf8.ValidString(segment) {
		return true // It may be an overlong form of a dot.
	}
	const maxDecodings = 3
	for range maxDecodings {
		segment = delimiterDecoder.Replace(strings.ToLower(segment))
	}
	if delimiterDecoder.Replace(segment) != segment {
		return true
	}
	for part := range strings.FieldsFuncSeq(segment, func(r rune) bool { return r == '/' || r == '\\' }) {
		if end := strings.IndexAny(part, ";?#\x00"); end >= 0 {
			part = part[:end]
		}
		if strings.Contains(part, ".") && strings.Trim(part, ". \t") == "" {
			return true
		}
	}
	return false
}

var delimiterDecoder = strings.NewReplacer("%25", "%", "%2e", ".", "%2f", "/", "%5c", `\`, "%3b", ";", "%20", " ", "%00", "\x00", "%u002e", ".")
