// Package pypi reads what a Python package index publishes: project pages, versions and
// their constraints, and the requirements in a release's metadata. It works on bytes that
// others fetch, and knows nothing of the network, the cache or the manifest.
package pypi

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Accept is the Accept header for a project's page: JSON if the index has it, else HTML.
const Accept = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"

const namePattern = `[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?`

var (
	validName  = regexp.MustCompile(`^` + namePattern + `$`)
	separators = regexp.MustCompile(`[-_.]+`)
)

// Normalize returns the one spelling that all spellings of a project's name share.
func Normalize(name string) string {
	return separators.ReplaceAllString(strings.ToLower(name), "-")
}

// PageURL returns the address of project's page. It keeps the index's user info and
// query, which may be secret, and so its errors never quote the index.
func PageURL(index, project string) (string, error) {
	if !validName.MatchString(project) {
		return "", fmt.Errorf("%q is not a package name: use letters and digits, with - _ or . between them", project)
	}
	u, err := url.Parse(index)
	if err != nil || !isWeb(u) {
		return "", errors.New("the index is not an http or https URL")
	}
	u.Fragment = ""
	return u.JoinPath(Normalize(project) + "/").String(), nil
}

func isWeb(u *url.URL) bool { return (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" }

// decoded reads r as UTF-8, or as its byte order mark says.
func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// limited reads r, and fails once r proves longer than mebibytes.
func limited(r io.Reader, what string, mebibytes int64) io.Reader {
	return &limitedReader{r, mebibytes << 20, fmt.Errorf("%s is over the limit of %d MiB", what, mebibytes)}
}

type limitedReader struct {
	r       io.Reader
	left    int64
	tooLong error
}

func (l *limitedReader) Read(p []byte) (int, error) {
	if l.left < 0 {
		return 0, l.tooLong
	}
	n, err := l.r.Read(p[:min(int64(len(p)), l.left+1)])
	if l.left -= int64(n); l.left < 0 {
		return n - 1, l.tooLong
	}
	return n, err
}
