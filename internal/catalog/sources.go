package catalog

import (
	"context"
	"time"

	"github.com/larder-cache/larder/api/digest"
)

// Source is what a URL served when it was last asked.
type Source struct {
	URL          string // without user info
	ETag         string
	LastModified string
	HadUserInfo  bool // so it may refuse a request that has none

	// The rest is filled in when a source is read.

	Digest    digest.Digest
	Filename  string
	Checks    int64 // grows each time the origin answers
	CheckedAt time.Time
	Age       time.Duration // since CheckedAt
}

const sourceColumns = `url, etag, last_modified, had_user_info, digest,
	(SELECT filename FROM sightings WHERE url_key = sources.url_key AND digest = sources.digest), checks, checked_at, {now} - checked_at`

func (s *Source) columns() columns {
	return columns{&s.URL, &s.ETag, &s.LastModified, &s.HadUserInfo, hash{&s.Digest}, &s.Filename, &s.Checks, instant{&s.CheckedAt}, span{&s.Age}}
}

// SourceKey names the source of a URL without showing the URL.
func SourceKey(url string) string { return digest.Of([]byte(url)).String() }

// Source returns the source of a URL, or ErrNotFound.
func (c *Catalog) Source(ctx context.Context, url string) (Source, error) {
	return one(ctx, c.read(), (*Source).columns, `
		SELECT `+sourceColumns+` FROM sources WHERE url_key = $1`, SourceKey(url))
}

// recordSource notes that s served b. The file name of a pair never changes, since links contain it.
func recordSource(ctx context.Context, tx session, s Source, b Blob) (filename string, err error) {
	key := SourceKey(s.URL)
	err = tx.exec(ctx, `
		INSERT INTO sources (url_key, url, digest, etag, last_modified, had_user_info, checks, checked_at)
		VALUES ($1, $2, $3, $4, $5, $6, 1, {now})
		ON CONFLICT (url_key) DO UPDATE SET digest = excluded.digest, etag = excluded.etag, had_user_info = excluded.had_user_info,
			last_modified = excluded.last_modified, checks = sources.checks + 1, checked_at = excluded.checked_at`,
		key, s.URL, b.Digest.String(), s.ETag, s.LastModified, s.HadUserInfo)
	if err != nil {
		return "", err
	}
	return one(ctx, tx, scalar[string], `
		INSERT INTO sightings (url_key, digest, size, filename, first_seen, last_seen) VALUES ($1, $2, $3, $4, {now}, {now})
		ON CONFLICT (url_key, digest) DO UPDATE SET last_seen = excluded.last_seen
		RETURNING filename`, key, b.Digest.String(), b.Size, b.Filename)
}

// A Pair is a URL and a hash that it may have served.
type Pair struct {
	URL    string
	Digest digest.Digest
}

// A Sighting records that a URL really served a hash.
type Sighting struct {
	Pair
	Size                int64
	Filename            string
	FirstSeen, LastSeen time.Time
}

const sightingColumns = `sources.url, sightings.digest, size, filename, first_seen, last_seen`

func (s *Sighting) columns() columns {
	return columns{&s.URL, hash{&s.Digest}, &s.Size, &s.Filename, instant{&s.FirstSeen}, instant{&s.LastSeen}}
}

// Sightings returns those of the pairs that have been seen, in one round trip.
func (c *Catalog) Sightings(ctx context.Context, pairs []Pair) (map[Pair]Sighting, error) {
	seen := make(map[Pair]Sighting, len(pairs))
	if len(pairs) == 0 {
		return seen, nil
	}
	keys := make([]string, len(pairs))
	for i, p := range pairs {
		keys[i] = SourceKey(p.URL) + p.Digest.String()
	}
	rows, err := all(ctx, c.read(), (*Sighting).columns, `
		SELECT `+sightingColumns+` FROM {strings}($1) AS wanted
		CROSS JOIN sightings CROSS JOIN sources
		WHERE sightings.url_key = substr(wanted.value, 1, 64) AND sightings.digest = substr(wanted.value, 65)
			AND sources.url_key = sightings.url_key`, list(keys))
	for _, s := range rows {
		seen[s.Pair] = s
	}
	return seen, err
}

// RecordSource notes that a source has served b, outside any miss.
func (c *Catalog) RecordSource(ctx context.Context, s Source, b Blob) error {
	return c.transact(ctx, func(tx session) error {
		_, err := recordSource(ctx, tx, s, b)
		return err
	})
}
