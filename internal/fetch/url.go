package fetch

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// MaxURLLength is the most bytes that a URL may have, as given and once escaped.
const MaxURLLength = 8192

// URL is an http or https URL that can be sent as it stands. URLs can be compared
// with ==, which takes user info into account. The zero value is no URL.
type URL struct {
	scheme, host       string
	target             string // the escaped path and query
	username, password string
}

// ParseURL reads a URL as a person would paste it. It lower-cases the scheme and host,
// drops a default port and a fragment, and escapes what cannot be sent. It leaves the rest
// alone, since a signature may cover it. Its errors repeat no part of the text.
func ParseURL(text string) (URL, error) {
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		return URL{}, errors.New("the URL is empty")
	case len(text) > MaxURLLength:
		return URL{}, fmt.Errorf("the URL has %d bytes; the limit is %d", len(text), MaxURLLength)
	case !utf8.ValidString(text):
		return URL{}, errors.New("the URL is not valid UTF-8")
	case strings.ContainsFunc(text, unicode.IsControl):
		return URL{}, errors.New("the URL holds a control character, such as a tab or a line break")
	}
	text, _, _ = strings.Cut(text, "#")
	scheme, authority, ok := strings.Cut(text, "://")
	u := URL{scheme: strings.ToLower(scheme), target: "/"}
	if !ok || u.scheme != "http" && u.scheme != "https" {
		return URL{}, errors.New("the URL must start with http:// or https://")
	}
	if i := strings.IndexAny(authority, "/?"); i >= 0 {
		u.target += escapeTarget(strings.TrimPrefix(authority[i:], "/"))
		authority = authority[:i]
	}
	if err := u.setAuthority(authority); err != nil {
		return URL{}, err
	}
	if n := len(u.Source()); n > MaxURLLength {
		return URL{}, fmt.Errorf("the URL has %d bytes once escaped; the limit is %d", n, MaxURLLength)
	}
	return u, nil
}

func (u *URL) setAuthority(authority string) error {
	parsed, err := url.Parse("//" + authority)
	if err != nil {
		return errors.New("the URL has a malformed host, port or user info (special characters in a password must be percent-encoded)")
	}
	u.username = parsed.User.Username()
	u.password, _ = parsed.User.Password()
	if u.host, err = canonicalHost(parsed.Hostname(), strings.HasPrefix(parsed.Host, "[")); err != nil {
		return err
	}
	if parsed.Port() == "" {
		return nil
	}
	port, err := strconv.ParseUint(parsed.Port(), 10, 16)
	if err != nil || port == 0 {
		return errors.New("the URL's port must be between 1 and 65535")
	}
	if isDefault := u.scheme == "http" && port == 80 || u.scheme == "https" && port == 443; !isDefault {
		u.host += ":" + strconv.FormatUint(port, 10)
	}
	return nil
}

func isHostName(name string) bool {
	return name != "" && len(name) <= 254 && name[0] != '.' && name[0] != '-' &&
		strings.TrimLeft(name, "abcdefghijklmnopqrstuvwxyz0123456789_.-") == ""
}

func canonicalHost(name string, bracketed bool) (string, error) {
	if name == "" {
		return "", errors.New("the URL has no host")
	}
	if bracketed {
		addr, err := netip.ParseAddr(name)
		if err != nil || !addr.Is6() || addr.Zone() != "" {
			return "", errors.New("the URL's host must be an IPv6 address, without a zone, to stand in brackets")
		}
		return "[" + addr.String() + "]", nil
	}
	var err error
	if strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		name, err = idna.Lookup.ToASCII(name)
	}
	if name = strings.ToLower(name); err != nil || !isHostName(name) {
		return "", errors.New("the URL's host is not a valid name or address")
	}
	return name, nil
}

// escapeTarget escapes what cannot be sent in a path and query. The path must be wholly
// valid: given one bad byte, net/url encodes all of it anew, and turns %2F into a slash.
func escapeTarget(target string) string {
	var b strings.Builder
	b.Grow(len(target))
	inQuery := false
	for i := range len(target) {
		c := target[i]
		inQuery = inQuery || c == '?'
		escape := c <= ' ' || c > '~' || c == '"' || c == '<' || c == '>'
		if !inQuery {
			escape = escape || strings.IndexByte("\\^`{|}", c) >= 0 || c == '%' && !startsWithHexPair(target[i+1:])
		}
		if escape {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

func startsWithHexPair(s string) bool {
	return len(s) >= 2 && strings.Trim(s[:2], "0123456789abcdefABCDEF") == ""
}

// IsZero reports whether u is no URL.
func (u URL) IsZero() bool { return u == URL{} }

// Source returns the form that is stored: all but the user info. Parsing it gives the same Source.
func (u URL) Source() string {
	if u.IsZero() {
		return ""
	}
	return u.scheme + "://" + u.host + u.target
}

// String returns the form that is shown: no user info, and secret-looking query values masked.
func (u URL) String() string { return maskQuery(u.Source()) }

// Host returns the host, with its port unless that is the scheme's default.
func (u URL) Host() string { return u.host }

// Filename returns the last segment of the path, cleaned, or "" if there is none.
func (u URL) Filename() string {
	path, _, _ := strings.Cut(u.target, "?")
	return CleanFilename(unescape(path[strings.LastIndexByte(path, '/')+1:]))
}

// HasUserInfo reports whether u carries a user name or a password, which Source leaves out.
func (u URL) HasUserInfo() bool { return u.username != "" || u.password != "" }

// unescape decodes percent-escapes, or returns s as it is if one is malformed.
func unescape(s string) string {
	if decoded, err := url.PathUnescape(s); err == nil {
		return decoded
	}
	return s
}

func (u URL) sameOrigin(other URL) bool { return u.scheme == other.scheme && u.host == other.host }
