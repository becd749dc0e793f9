package helm

import (
	"net/url"
	"path"
	"strings"

	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/chartindex"
	"github.com/larder-cache/larder/internal/fetch"
)

// chartPath is where a mirror serves a version. It has the digest, since helm 4 files whatever it downloads under
// the digest that its copy of the index claims, however old that copy is. It keeps the origin's file name, which
// a provenance file signs.
func chartPath(v chartindex.Version) string {
	version := v.Version
	if !v.Digest.IsZero() {
		version += "@" + v.Digest.String()
	}
	name, _, _ := strings.Cut(v.URL, "?")
	name, err := url.PathUnescape(path.Base(name))
	if name = fetch.CleanFilename(name); err != nil || !strings.HasSuffix(name, ".tgz") {
		name = Ref{Chart: v.Chart, Version: v.Version}.Filename()
	}
	return "charts/" + url.PathEscape(v.Chart) + "/" + url.PathEscape(version) + "/" + url.PathEscape(name)
}

// ParseVersionSegment reads the part of a chart's path that has its version and, perhaps, its digest.
func ParseVersionSegment(segment string) (version string, d digest.Digest, err error) {
	version, hash, pinned := strings.Cut(segment, "@")
	if err = CheckVersion(version); err == nil && pinned {
		d, err = digest.Parse(hash)
	}
	return version, d, err
}
