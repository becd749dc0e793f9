// Package chartindex reads and writes the index of a Helm repository, and spells the URLs
// around it. It reads whatever real servers send and writes only what helm accepts.
// It knows nothing of the network, or of where charts are kept.
package chartindex

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/larder-cache/larder/api/digest"
)

// Version is one entry of an index: one version of one chart.
type Version struct {
	Chart, Version string
	Digest         digest.Digest // zero if absent or malformed
	URL            string        // the first of urls, as written; see ChartURL
	KubeVersion    string

	details string // the other fields, as a JSON object that helm accepts; or empty
}

// ArchiveDigest returns the Digest, unless it may be that of a registry's manifest rather than of the archive.
func (v Version) ArchiveDigest() digest.Digest {
	if IsOCI(v.URL) {
		return digest.Digest{}
	}
	return v.Digest
}

// versionSize is what a Version takes besides its text, with a little for rounding by the allocator.
const versionSize = 160

// Index is a repository's charts. It never changes, so goroutines may share it.
type Index struct {
	charts        map[string][]Version // newest first
	skipped, size int
}

// Find returns the entry with exactly this version text, or else one with the same semantic
// version: v1.0.0 is 1.0.0, but 1.0.0+a is not.
func (x *Index) Find(chart, version string) (Version, bool) {
	versions := x.charts[chart]
	if i := slices.IndexFunc(versions, func(v Version) bool { return v.Version == version }); i >= 0 {
		return versions[i], true
	}
	want, err := semver.NewVersion(version)
	if err != nil {
		return Version{}, false
	}
	for _, v := range versions {
		if got, err := semver.NewVersion(v.Version); err == nil && got.Equal(want) && got.Metadata() == want.Metadata() {
			return v, true
		}
	}
	return Version{}, false
}

// Versions returns a copy of a chart's entries, newest first.
func (x *Index) Versions(chart string) []Version { return slices.Clone(x.charts[chart]) }

// Charts returns the sorted names of the charts that have an entry.
func (x *Index) Charts() []string { return slices.Sorted(maps.Keys(x.charts)) }

// Skipped returns how many bad entries Read passed over. A repeat is not a bad entry.
func (x *Index) Skipped() int { return x.skipped }

// Size returns about how many bytes of memory the index holds.
func (x *Index) Size() int { return x.size }

// newIndex groups and sorts versions. The first of any repeats wins.
// What is not a semantic version sorts last.
func newIndex(versions []Version) *Index {
	type ranked struct {
		*Version
		rank *semver.Version
	}
	lowest := semver.New(0, 0, 0, "0", "")
	groups := map[string][]ranked{}
	seen := map[[2]string]bool{}
	for i, v := range versions {
		if key := [2]string{v.Chart, v.Version}; !seen[key] {
			seen[key] = true
			rank, _ := semver.NewVersion(v.Version)
			groups[v.Chart] = append(groups[v.Chart], ranked{&versions[i], cmp.Or(rank, lowest)})
		}
	}
	x := &Index{charts: make(map[string][]Version, len(groups))}
	for chart, group := range groups {
		slices.SortFunc(group, func(a, b ranked) int {
			return cmp.Or(b.rank.Compare(a.rank), strings.Compare(b.Version.Version, a.Version.Version))
		})
		sorted := make([]Version, len(group))
		for i, v := range group {
			sorted[i] = *v.Version
			x.size += versionSize + len(v.Version.Version) + len(v.URL) + len(v.KubeVersion) + len(v.details)
		}
		x.charts[chart] = sorted
		x.size += versionSize + len(chart)
	}
	return x
}
