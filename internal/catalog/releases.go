package catalog

import (
	"context"
	"strings"

	"github.com/larder-cache/larder/api/digest"
)

// A Release records that a repository really published some bytes as a version of a chart.
// A set alone proves no such thing: whoever may move one can pin any hash to any version.
type Release struct {
	RepoID  string        `json:"repo"`
	Chart   string        `json:"chart"`
	Version string        `json:"version"`
	Digest  digest.Digest `json:"digest"`
}

// Plain returns r as it is kept: v1.0.0 and 1.0.0 are one version.
func (r Release) Plain() Release {
	r.Version = strings.TrimLeft(r.Version, "v")
	return r
}

const releaseColumns = `repo_id, releases.chart, releases.version, releases.digest`

func (r *Release) columns() columns { return columns{&r.RepoID, &r.Chart, &r.Version, hash{&r.Digest}} }

// RecordRelease notes a release.
func (c *Catalog) RecordRelease(ctx context.Context, r Release) error {
	r = r.Plain()
	return c.write().exec(ctx, `
		INSERT INTO releases (repo_id, chart, version, digest, first_seen) VALUES ($1, $2, $3, $4, {now})
		ON CONFLICT DO NOTHING`, r.RepoID, r.Chart, r.Version, r.Digest.String())
}

// Released returns, in their plain form and in one round trip, those of the releases that have been seen.
func (c *Catalog) Released(ctx context.Context, releases []Release) (map[Release]bool, error) {
	plain := make([]Release, len(releases))
	for i, r := range releases {
		plain[i] = r.Plain()
	}
	rows, err := all(ctx, c.read(), (*Release).columns, `
		SELECT `+releaseColumns+` FROM {objects}($1) AS wanted CROSS JOIN releases
		WHERE repo_id = wanted.value->>'repo' AND chart = wanted.value->>'chart'
			AND version = wanted.value->>'version' AND digest = wanted.value->>'digest'`, list(plain))
	seen := make(map[Release]bool, len(rows))
	for _, r := range rows {
		seen[r] = true
	}
	return seen, err
}

// A KnownRelease is a release whose blob exists.
type KnownRelease struct {
	Release

	InSet bool // a kept revision has it
}

// Releases returns the known releases of a repository, oldest first: of one version of a chart, or all if chart is empty.
func (c *Catalog) Releases(ctx context.Context, repoID, repoURL, chart, version string) ([]KnownRelease, error) {
	which, args := "", []any{repoID, repoURL}
	if chart != "" {
		which, args = `AND chart = $3 AND version = $4`, append(args, chart, Release{Version: version}.Plain().Version)
	}
	return all(ctx, c.read(), func(k *KnownRelease) columns { return append(k.columns(), &k.InSet) }, `
		SELECT `+releaseColumns+`, EXISTS (
			SELECT 1 FROM entries WHERE entries.digest = releases.digest AND repo = $2
				AND entries.chart = releases.chart AND ltrim(entries.version, 'v') = releases.version)
		FROM releases JOIN blobs USING (digest) WHERE repo_id = $1 `+which+` ORDER BY first_seen, digest`, args...)
}
