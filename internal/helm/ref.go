package helm

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
	"github.com/larder-cache/larder/internal/chartindex"
	"github.com/larder-cache/larder/internal/fetch"
)

// Repo is a chart repository. Every spelling of one URL gives the same ID and URL. The zero value is none.
type Repo struct {
	ID       string
	URL      string // normalised, without user info
	userInfo string // escaped; it serves the request that brought it, and is never stored
}

// IDPattern matches what could be a repository's id, and so cannot be an alias.
var IDPattern = regexp.MustCompile(`^[0-9a-f]{32}$`)

// ParseRepo reads the URL of a repository that can be cached.
func ParseRepo(text string) (Repo, error) {
	normal, err := chartindex.RepoURL(text)
	if err != nil {
		return Repo{}, err
	}
	r := Repo{ID: digest.Of([]byte(normal)).String()[:32], URL: normal}
	if u, err := url.Parse(strings.TrimSpace(text)); err == nil && u.User != nil {
		r.userInfo = u.User.String()
	}
	switch scheme, _, _ := strings.Cut(normal, "://"); {
	case r.IsRegistry() && r.HasUserInfo():
		return Repo{}, errors.New("a registry's password cannot stand in its URL; put it in --origins")
	case r.IsRegistry():
		return r, nil
	case scheme != "http" && scheme != "https":
		return Repo{}, errors.New("only http://, https:// and oci:// repositories can be cached; a helm plugin's, such as git+https://, packs its charts on the client")
	}
	_, err = r.address(chartindex.IndexURL(normal))
	return r, err
}

// RepoOf returns the repository of a row.
func RepoOf(row catalog.Repo) Repo { return Repo{ID: row.ID, URL: row.URL} }

// IsRegistry reports whether r is in an OCI registry, and so has no index.
func (r Repo) IsRegistry() bool { return chartindex.IsOCI(r.URL) }

// HasUserInfo reports whether r came with a user name or a password.
func (r Repo) HasUserInfo() bool { return r.userInfo != "" }

// String returns the form that is shown.
func (r Repo) String() string { return fetch.Mask(r.URL) }

// address parses a URL that belongs to r. As with helm, user info goes only to r's own scheme, host and port.
func (r Repo) address(text string) (fetch.URL, error) {
	u, err := fetch.ParseURL(text)
	if err != nil || !r.HasUserInfo() || u.HasUserInfo() {
		return u, err
	}
	scheme, rest, _ := strings.Cut(u.Source(), "://")
	if own, err := fetch.ParseURL(r.URL); err != nil || own.Host() != u.Host() || !strings.HasPrefix(r.URL, scheme+"://") {
		return u, err
	}
	return fetch.ParseURL(scheme + "://" + r.userInfo + "@" + rest)
}

// Ref is a version of a chart or, with no Chart, a repository's index.
type Ref struct {
	Repo
	Chart, Version string
}

var (
	chartName    = regexp.MustCompile(`^[^\x00-\x1f\x7f/\\]{1,100}$`)
	exactVersion = regexp.MustCompile(`^v?\d+(\.\d+){0,2}(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?$`)
)

// CheckChart says what is wrong with a chart's name, if anything.
func CheckChart(name string) error {
	if !chartName.MatchString(name) || name == "." || name == ".." || strings.ToValidUTF8(name, "") != name {
		return errors.New("must be a chart's name of up to 100 characters, with no /; any path before it belongs to the repo")
	}
	return nil
}

// CheckVersion says what is wrong with a chart's version, if anything.
func CheckVersion(version string) error {
	if len(version) > 100 || !exactVersion.MatchString(version) {
		return errors.New("must be an exact version, such as 18.1.0")
	}
	return nil
}

// Filename returns what helm calls the chart's archive.
func (r Ref) Filename() string {
	if r.Chart == "" {
		return "index.yaml"
	}
	return fetch.CleanFilename(r.Chart + "-" + r.Version + ".tgz")
}

func (r Ref) release(d digest.Digest) catalog.Release {
	return catalog.Release{RepoID: r.ID, Chart: r.Chart, Version: r.Version, Digest: d}
}
