package lock

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/pypi"
	"github.com/larder-cache/larder/internal/resolve"
)

// project is the catalog of a package in a Python package index.
type project struct {
	r         *resolution
	want      want
	releases  []pypi.Release
	byVersion map[string]pypi.Release
}

func (r *resolution) openProject(ctx context.Context, w want, page digest.Digest, pageURL string) (catalog, error) {
	releases, err := read(ctx, r, w, page, func(text *io.SectionReader) ([]pypi.Release, error) { return pypi.ReadPage(text, pageURL, w.Package) })
	p := &project{r: r, want: w, releases: releases, byVersion: map[string]pypi.Release{}}
	for _, release := range releases {
		p.byVersion[release.Version] = release
	}
	return p, err
}

// versions leaves out what is yanked, unless it is asked for exactly and nothing else will do: ==1.0 also
// allows 1.0+cpu. One that is locked is added by the caller.
func (p *project) versions() (versions []string) {
	needsYanked := p.want.exact && !slices.ContainsFunc(p.releases, func(r pypi.Release) bool { return !r.Yanked && p.want.allows(r.Version) })
	for _, release := range p.releases {
		if !release.Yanked || needsYanked {
			versions = append(versions, release.Version)
		}
	}
	return versions
}

func (p *project) warnings(version string) []string {
	if release := p.byVersion[version]; release.Yanked {
		return []string{strings.TrimSuffix(fmt.Sprintf("%s %s has been yanked: %s", p.want.name(), version, release.YankReason), ": ")}
	}
	return nil
}

func (p *project) entry(_ context.Context, version string) (Entry, bool, error) {
	e := p.want.identity
	release, listed := p.byVersion[version]
	e.Version, e.URL, e.SHA256 = version, withoutUser(release.URL), release.SHA256
	return e, listed, nil
}

// requires reads the index's separate metadata where it has some for this file, and otherwise the file itself.
func (p *project) requires(ctx context.Context, e Entry) ([]resolve.Requirement, error) {
	if !p.r.hasSeveralPackages() {
		return nil, nil // There is nothing else to require.
	}
	a := p.want.as(e)
	release := p.byVersion[e.Version]
	name := release.Filename               // In JSON, a file's address need not end in its name.
	if withoutUser(release.URL) != e.URL { // Another file of this version is locked.
		release = pypi.Release{}
		name, _ = url.PathUnescape(baseOf(e.URL))
	}
	parse := func(file *io.SectionReader) ([]pypi.Requirement, error) {
		return pypi.ReadArchive(name, file, file.Size())
	}
	if release.MetadataURL != "" {
		a = api.Artifact{URL: withUserOf(p.want.Index, release.MetadataURL), SHA256: release.MetadataSHA256}
		parse = func(text *io.SectionReader) ([]pypi.Requirement, error) { return pypi.ReadMetadata(text) }
	}
	found, err := fetchAndRead(ctx, p.r, p.want, a, parse)
	requirements := make([]resolve.Requirement, len(found))
	for i, f := range found {
		requirements[i] = resolve.Requirement{On: f.Name, Text: strings.Trim(leadingName.ReplaceAllString(f.Text, ""), "() "), Allows: f.Allows}
	}
	return requirements, err
}

// leadingName matches the name and extras of a requirement, which the resolver's sentences have already.
var leadingName = regexp.MustCompile(`^[\w.-]+\s*(\[[^]]*\])?`)

func (r *resolution) hasSeveralPackages() bool {
	n := 0
	for _, w := range r.wants {
		if w.Package != "" {
			n++
		}
	}
	return n > 1
}
