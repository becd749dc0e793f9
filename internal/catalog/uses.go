package catalog

import (
	"context"

	"github.com/larder-cache/larder/api/digest"
)

// A Subject is a blob or a URL that someone asks about.
type Subject struct {
	Digest digest.Digest
	URL    string // if Digest is zero
}

// matches returns the condition that a row of a table is about s, and its parameter, $1.
func (s Subject) matches(table string) (condition, arg string) {
	if s.Digest.IsZero() {
		return table + `.url = $1 AND ` + table + `.url <> ''`, s.URL // The second part admits a partial index.
	}
	return table + `.digest = $1`, s.Digest.String()
}

// A Use is an artifact of a set, over the kept revisions in which it was the same.
type Use struct {
	Set, Name string
	Pair
	Revision int // the latest of them
	Current  bool
}

const useColumns = `set_name, entries.name, url, digest`

func (u *Use) columns() columns {
	return columns{&u.Set, &u.Name, &u.URL, hash{&u.Digest}, &u.Revision, &u.Current}
}

// Uses returns up to limit uses of a subject, those in current revisions first, after skipping some.
func (c *Catalog) Uses(ctx context.Context, s Subject, skip, limit int) ([]Use, error) {
	condition, arg := s.matches("entries")
	return all(ctx, c.read(), (*Use).columns, `
		SELECT `+useColumns+`, max(entries.revision), max(entries.revision) = max(sets.revision) AS is_current
		FROM entries JOIN sets ON sets.name = set_name WHERE `+condition+`
		GROUP BY `+useColumns+` ORDER BY is_current DESC, `+useColumns+` LIMIT $2 OFFSET $3`, arg, limit, skip)
}

// History returns up to limit sightings of a subject, the last seen first, after skipping some.
func (c *Catalog) History(ctx context.Context, s Subject, skip, limit int) ([]Sighting, error) {
	condition, arg := s.matches("sightings")
	if s.Digest.IsZero() {
		condition, arg = `url_key = $1`, SourceKey(s.URL)
	}
	return all(ctx, c.read(), (*Sighting).columns, `
		SELECT `+sightingColumns+` FROM sightings JOIN sources USING (url_key) WHERE `+condition+`
		ORDER BY last_seen DESC, sightings.digest, url_key LIMIT $2 OFFSET $3`, arg, limit, skip)
}

// DriftOf is Drifted for one subject.
func (c *Catalog) DriftOf(ctx context.Context, s Subject, skip, limit int) ([]Drift, error) {
	condition, arg := s.matches("drift")
	return all(ctx, c.read(), (*Drift).columns, `
		SELECT `+driftColumns+` FROM `+drifted+` AND `+condition+`
		ORDER BY since DESC, digest, url_key LIMIT $2 OFFSET $3`, arg, limit, skip)
}
