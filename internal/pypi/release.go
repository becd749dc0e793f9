package pypi

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/larder-cache/larder/api/digest"
)

// Release is a version of a project, with the file that stands for it: the pure wheel with
// the highest build tag, else the source archive, and any unyanked file before a yanked one.
type Release struct {
	Version  string
	Filename string        // never holds a path separator
	URL      string        // absolute, with no fragment
	SHA256   digest.Digest // zero if the index gives none

	Yanked     bool
	YankReason string

	MetadataURL    string // empty if the index serves no separate metadata
	MetadataSHA256 digest.Digest
}

// kind is what a file is, the most wanted first.
type kind int

const (
	pureWheel kind = iota
	sourceTar
	sourceZip
	unusable
)

// file is a link whose name has been understood.
type file struct {
	link
	kind        kind
	versionText string
	version     version
	build       string
}

// projectFiles returns the links that are project's files, usable or not.
func projectFiles(links []link, project string) []file {
	var files []file
	for _, l := range links {
		if l.filename == "" {
			if u, err := url.Parse(l.href); err == nil {
				l.filename = path.Base(u.Path)
			}
		}
		rest, ok := cutProject(l.filename, project)
		if !ok {
			continue
		}
		f := file{link: l}
		f.kind, f.versionText, f.build = describe(rest)
		if f.version, ok = parseVersion(f.versionText); !ok || strings.ContainsFunc(l.filename, unfitForName) {
			f.kind = unusable
		}
		files = append(files, f)
	}
	return files
}

func unfitForName(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`/\:`, r) }

// cutProject returns what follows project's name, however spelled, and a hyphen.
func cutProject(filename, project string) (rest string, ok bool) {
	end := 0
	runs := separators.FindAllStringIndex(filename, strings.Count(project, "-")+1)
	if len(runs) > 0 {
		end = runs[len(runs)-1][0]
	}
	rest, ok = strings.CutPrefix(filename[end:], "-")
	return rest, ok && Normalize(filename[:end]) == project
}

// pythonTag matches the tags of the pure wheels that CPython 3.13, for which markers are evaluated too, can install.
var pythonTag = regexp.MustCompile(`^(py3(\d|1[0-3])?|cp313)$`)

// describe reads a file's name from the version on.
func describe(rest string) (k kind, version, build string) {
	if version, ok := strings.CutSuffix(rest, ".tar.gz"); ok {
		return sourceTar, version, ""
	}
	if version, ok := strings.CutSuffix(rest, ".zip"); ok {
		return sourceZip, version, ""
	}
	stem, ok := strings.CutSuffix(rest, "-none-any.whl")
	parts := strings.Split(stem, "-")
	if !ok || len(parts) < 2 || len(parts) > 3 || !slices.ContainsFunc(strings.Split(parts[len(parts)-1], "."), pythonTag.MatchString) {
		return unusable, "", ""
	}
	if len(parts) == 3 {
		build = parts[1]
	}
	return pureWheel, parts[0], build
}

// releases picks each version's best file. The order of the page has no say.
func releases(files []file, base *url.URL) ([]Release, error) {
	files = slices.DeleteFunc(files, func(f file) bool { return f.kind == unusable })
	slices.SortFunc(files, func(a, b file) int {
		if order := b.version.compare(a.version); order != 0 {
			return order
		}
		if a.yanked != b.yanked {
			if a.yanked {
				return 1
			}
			return -1
		}
		return cmp.Or(cmp.Compare(a.kind, b.kind), compareBuilds(b.build, a.build),
			strings.Compare(a.filename, b.filename), strings.Compare(a.href, b.href))
	})
	files = slices.CompactFunc(files, func(a, b file) bool { return a.version.compare(b.version) == 0 })
	all := make([]Release, len(files))
	for i, f := range files {
		var err error
		if all[i], err = f.release(base); err != nil {
			return nil, fmt.Errorf("the index's entry for %s: %w", f.filename, err)
		}
	}
	return all, nil
}

// compareBuilds orders build tags by their leading number, and then as text.
func compareBuilds(a, b string) int {
	number := func(tag string) string { return strings.TrimSuffix(tag, strings.TrimLeft(tag, digits)) }
	return cmp.Or(compareNumbers(number(a), number(b)), strings.Compare(a, b))
}

// maxURL keeps a page with one huge <base> and many files from filling memory.
const maxURL = 8 << 10

func (f file) release(base *url.URL) (Release, error) {
	u, err := base.Parse(f.href)
	if err != nil || f.href == "" || !isWeb(u) {
		return Release{}, errors.New("its address is not an http or https URL")
	}
	sum := cmp.Or(f.sha256, sha256In(u.Fragment))
	u.Fragment = ""
	r := Release{Version: f.versionText, Filename: f.filename, URL: u.String(), Yanked: f.yanked, YankReason: f.yankReason}
	if len(r.URL) > maxURL {
		return Release{}, fmt.Errorf("its address is over the limit of %d bytes", maxURL)
	}
	if r.SHA256, err = optionalDigest(sum); err != nil || !f.hasMetadata {
		return r, err
	}
	u.RawPath = u.EscapedPath() + ".metadata"
	u.Path += ".metadata"
	r.MetadataURL = u.String()
	r.MetadataSHA256, err = optionalDigest(f.metadataSHA256)
	return r, err
}

func optionalDigest(text string) (digest.Digest, error) {
	if text == "" {
		return digest.Digest{}, nil
	}
	return digest.Parse(text)
}
