package lock

import (
	"net/url"
	"path"
	"regexp"
	"strings"
)

var userInfo = regexp.MustCompile(`^(\w+://)[^/?#]*@`)

// withoutUser returns a URL fit to be committed.
func withoutUser(text string) string { return userInfo.ReplaceAllString(text, "$1") }

// withUserOf gives a URL the user info of another, if both have one scheme, host and port.
func withUserOf(from, text string) string {
	f, err := url.Parse(from)
	u, err2 := url.Parse(text)
	if err != nil || err2 != nil || f.User == nil || u.User != nil || f.Scheme != u.Scheme || !strings.EqualFold(f.Host, u.Host) {
		return text
	}
	return strings.Replace(text, "://", "://"+f.User.String()+"@", 1)
}

func baseOf(url string) string {
	url, _, _ = strings.Cut(url, "?")
	return path.Base(url)
}
