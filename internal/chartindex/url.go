package chartindex

import (
	"errors"
	"net/url"
	"strings"
)

const indexFile = "/index.yaml"

var defaultPorts = map[string]string{"http": ":80", "https": ":443", "oci": ":443"}

// RepoURL returns the one spelling that identifies a repository: scheme and host in lower case,
// and no default port, user info, fragment, trailing slash or /index.yaml. The query stays.
// Schemes that belong to helm's plugins, such as git+https, are accepted, and what their paths
// mean is left to the plugin. An error never repeats the text, which may hold a password.
func RepoURL(text string) (string, error) {
	text, _, _ = strings.Cut(text, "#")
	u, err := parseURL(text)
	if err != nil {
		return "", errors.New("the repository URL is malformed: check its host and port, and percent-encode any password")
	}
	port, standard := defaultPorts[u.Scheme]
	if u.Scheme == "" || u.Opaque != "" || u.Hostname() == "" && (standard || strings.Trim(u.Path, "/") == "") {
		return "", errors.New("the repository URL needs a scheme and a host, as in https://charts.example or oci://registry.example/charts")
	}
	host := strings.ToLower(u.Host)
	if strings.Contains(u.Hostname(), ":") != strings.HasPrefix(host, "[") {
		return "", errors.New("the repository URL has a malformed host")
	}
	host = strings.TrimSuffix(strings.TrimSuffix(host, ":"), port)
	path := strings.TrimRight(u.EscapedPath(), "/")
	for strings.HasPrefix(u.Scheme, "http") && strings.HasSuffix(path, indexFile) {
		path = strings.TrimRight(strings.TrimSuffix(path, indexFile), "/")
	}
	repo := u.Scheme + "://" + strings.TrimPrefix((&url.URL{Host: host}).String(), "//") + path
	if u.RawQuery != "" {
		repo += "?" + u.RawQuery
	}
	return repo, nil
}

// IndexURL returns where a repository, as RepoURL spells it, keeps its index.
func IndexURL(repo string) string {
	base, query, _ := strings.Cut(repo, "?")
	index := strings.TrimRight(base, "/") + indexFile
	if query != "" {
		index += "?" + query
	}
	return index
}

// ChartURL returns where helm would download an entry from. An absolute URL is kept, but for
// its spaces being escaped. A relative one is resolved against the repository as a folder,
// and takes the repository's query in place of its own.
func ChartURL(repo, entryURL string) (string, error) {
	entryURL = escapeSpaces(entryURL)
	if entryURL == "" {
		return "", errors.New("the index entry has no URL")
	}
	entry, err := url.Parse(entryURL)
	if err != nil {
		return "", errors.New("the index entry's URL is malformed")
	}
	if entry.IsAbs() {
		return entryURL, nil
	}
	base, err := parseURL(IndexURL(repo))
	if err != nil || !base.IsAbs() {
		return "", errors.New("the repository URL is malformed")
	}
	if entry.Path == "" {
		return "", errors.New("the index entry's URL names no file")
	}
	chart := base.ResolveReference(entry)
	chart.RawQuery, chart.ForceQuery = base.RawQuery, false
	return chart.String(), nil
}

func parseURL(text string) (*url.URL, error) { return url.Parse(escapeSpaces(text)) }

func escapeSpaces(text string) string {
	return strings.ReplaceAll(strings.TrimSpace(text), " ", "%20")
}

// IsOCI reports whether a URL, of a repository or of a chart, points into a registry.
func IsOCI(url string) bool { return strings.HasPrefix(url, "oci://") }
