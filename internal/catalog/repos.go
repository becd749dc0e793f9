package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/larder-cache/larder/api/digest"
)

// Repo is a chart repository.
type Repo struct {
	ID      string
	URL     string
	Index   digest.Digest // the last good one
	FreshAt time.Time
	Error   string        // why the origin did not give an index when last asked
	Asked   time.Duration // how long ago that was
	Aliases []string      // filled in only in lists
}

const repoColumns = `id, url, index_digest, fresh_at, error, {now} - asked_at`

func (r *Repo) columns() columns {
	return columns{&r.ID, &r.URL, hash{&r.Index}, instant{&r.FreshAt}, &r.Error, span{&r.Asked}}
}

// Repo returns the repository that has an id or an alias, or ErrNotFound.
func (c *Catalog) Repo(ctx context.Context, name string) (Repo, error) {
	return one(ctx, c.read(), (*Repo).columns, `
		SELECT `+repoColumns+` FROM repos WHERE id = coalesce((SELECT repo_id FROM aliases WHERE name = $1), $1)`, name)
}

// Repos returns up to limit repositories, with their aliases, whose ids sort after the given one.
func (c *Catalog) Repos(ctx context.Context, onlyStale bool, after string, limit int) ([]Repo, error) {
	repos, err := all(ctx, c.read(), (*Repo).columns, `
		SELECT `+repoColumns+` FROM repos WHERE id > $1 AND (error <> '' OR NOT $3) ORDER BY id LIMIT $2`, after, limit, onlyStale)
	if err != nil {
		return nil, err
	}
	return repos, c.addAliases(ctx, repos)
}

func (c *Catalog) addAliases(ctx context.Context, repos []Repo) error {
	ids, byID := make([]string, len(repos)), map[string]*Repo{}
	for i, r := range repos {
		ids[i], byID[r.ID] = r.ID, &repos[i]
	}
	aliases, err := all(ctx, c.read(), func(a *[2]string) columns { return columns{&a[0], &a[1]} },
		`SELECT repo_id, name FROM aliases WHERE repo_id IN (SELECT value FROM {strings}($1)) ORDER BY name`, list(ids))
	for _, a := range aliases {
		byID[a[0]].Aliases = append(byID[a[0]].Aliases, a[1])
	}
	return err
}

// RecordIndex notes that a repository has just served or confirmed an index. A registry has none, and gives zero.
func (c *Catalog) RecordIndex(ctx context.Context, id, url string, index digest.Digest) error {
	return c.transact(ctx, func(tx session) error {
		if !index.IsZero() {
			// As for a set: the collector must either see this row or go first.
			if locked, err := c.extend(ctx, tx, []digest.Digest{index}); err != nil || len(locked) == 0 {
				return errors.Join(err, ErrBlobGone)
			}
		}
		return tx.exec(ctx, `
			INSERT INTO repos (id, url, index_digest, fresh_at, asked_at, error) VALUES ($1, $2, $3, {now}, {now}, '')
			ON CONFLICT (id) DO UPDATE SET index_digest = excluded.index_digest, fresh_at = excluded.fresh_at,
				asked_at = excluded.asked_at, error = ''`, id, url, optional(index))
	})
}

// RecordIndexError notes why a known repository gave no index. Its last good one stays.
func (c *Catalog) RecordIndexError(ctx context.Context, id, message string) error {
	return c.write().exec(ctx, `UPDATE repos SET error = $2, asked_at = {now} WHERE id = $1`, id, prose(message))
}

// AddAlias gives a repository an alias, unless it is taken, and returns the id of the repository that has it.
func (c *Catalog) AddAlias(ctx context.Context, alias, id string) (string, error) {
	return one(ctx, c.write(), scalar[string], `
		INSERT INTO aliases (name, repo_id) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET repo_id = aliases.repo_id RETURNING repo_id`, alias, id)
}

// RemoveRepo removes an alias or, given an id, a repository with its aliases; or returns ErrNotFound.
func (c *Catalog) RemoveRepo(ctx context.Context, name string) error {
	return c.transact(ctx, func(tx session) error {
		n, err := tx.count(ctx, `DELETE FROM aliases WHERE name = $1`, name)
		if err == nil && n == 0 {
			_, err = one(ctx, tx, scalar[string], `DELETE FROM repos WHERE id = $1 RETURNING id`, name)
		}
		return err
	})
}

// ExpireRepos forgets the repositories that have no alias, are in no kept revision, and have not been asked for so long.
func (c *Catalog) ExpireRepos(ctx context.Context, unused time.Duration) error {
	return c.write().exec(ctx, `
		DELETE FROM repos WHERE asked_at <= {now} - $1 AND id NOT IN (SELECT repo_id FROM aliases)
			AND url NOT IN (SELECT repo FROM entries)`, max(unused, c.config.Grace).Milliseconds())
}

// ReposDue returns the repositories of which a current revision has a chart, and that have not been asked for so long.
func (c *Catalog) ReposDue(ctx context.Context, age time.Duration) ([]Repo, error) {
	return all(ctx, c.read(), (*Repo).columns, `
		SELECT `+repoColumns+` FROM repos WHERE asked_at <= {now} - $1
			AND url IN (SELECT repo FROM `+currentEntries+` WHERE chart <> '')`, age.Milliseconds())
}
