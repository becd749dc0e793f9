package catalog

import (
	"context"
	"strings"
)

// Matches is what a search found.
type Matches struct {
	Sets    []Revision
	Uses    []Use // in current revisions
	Blobs   []BlobDetail
	Sources []Source
	Repos   []Repo
}

// Search returns up to limit things of each kind whose name or URL has text in it, in either case of ASCII,
// and the blobs whose hash begins with it.
func (c *Catalog) Search(ctx context.Context, text string, limit int) (m Matches, err error) {
	text = strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, text)
	has := func(column string) string { return `{find}(lower(` + column + ` {bytewise}), $1) > 0` }
	// A query may hold a secret, which a search would give away letter by letter.
	inURL := has(`url`) + ` AND ` + has(`substr(url, 1, {find}(url || '?', '?') - 1)`)

	if m.Sets, err = all(ctx, c.read(), (*Revision).columns, `
		SELECT `+revisionColumns+` FROM sets JOIN revisions ON set_name = name AND revisions.revision = sets.revision
		WHERE `+has(`name`)+` ORDER BY name LIMIT $2`, text, limit); err != nil {
		return m, err
	}
	if m.Uses, err = all(ctx, c.read(), (*Use).columns, `
		SELECT `+useColumns+`, sets.revision, TRUE FROM `+currentEntries+`
		WHERE `+has(`entries.name`)+` ORDER BY set_name, entries.name LIMIT $2`, text, limit); err != nil {
		return m, err
	}
	if m.Blobs, err = all(ctx, c.read(), (*BlobDetail).columns, `
		SELECT `+blobDetailColumns+` FROM blobs WHERE length($1) >= 4 AND substr(digest, 1, length($1)) = $1 OR `+has(`filename`)+`
		ORDER BY digest LIMIT $2`, text, limit); err != nil {
		return m, err
	}
	if m.Sources, err = all(ctx, c.read(), (*Source).columns, `
		SELECT `+sourceColumns+` FROM sources WHERE `+inURL+`
		ORDER BY url_key LIMIT $2`, text, limit); err != nil {
		return m, err
	}
	if m.Repos, err = all(ctx, c.read(), (*Repo).columns, `
		SELECT `+repoColumns+` FROM repos WHERE `+inURL+` OR id IN (SELECT repo_id FROM aliases WHERE `+has(`name`)+`)
		ORDER BY id LIMIT $2`, text, limit); err != nil {
		return m, err
	}
	return m, c.addAliases(ctx, m.Repos)
}
