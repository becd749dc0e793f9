package catalog

import (
	"context"
	"encoding/json"
	"math"
	"time"

	"github.com/larder-cache/larder/api/digest"
)

// Revision sums up one revision of a set.
type Revision struct {
	Set       string
	Number    int
	Artifacts int
	Size      int64
	CreatedAt time.Time
	CreatedBy string
}

const revisionColumns = `set_name, revisions.revision, artifact_count, size, created_at, created_by`

func (r *Revision) columns() columns {
	return columns{&r.Set, &r.Number, &r.Artifacts, &r.Size, instant{&r.CreatedAt}, &r.CreatedBy}
}

// An Entry is an artifact as a revision holds it. Its JSON form is hashed to compare lists,
// so a field added later must be omitted when empty.
type Entry struct {
	Name     string        `json:"name"`
	URL      string        `json:"url"`
	Pinned   bool          `json:"pinned"`
	Digest   digest.Digest `json:"digest"`
	Size     int64         `json:"size"`
	Filename string        `json:"filename"`
	Repo     string        `json:"repo,omitempty"`
	Chart    string        `json:"chart,omitempty"`
	Version  string        `json:"version,omitempty"`
	Inputs   Inputs        `json:"inputs,omitempty"`
}

// Inputs are what a rendering was made from.
type Inputs []Input

// An Input is one of them.
type Input struct {
	Name   string        `json:"name"`
	SHA256 digest.Digest `json:"sha256"`
}

// Scan reads a column of JSON, which is empty for anything but a rendering.
func (in *Inputs) Scan(src any) error {
	if text, _ := src.(string); text != "" {
		return json.Unmarshal([]byte(text), in)
	}
	return nil
}

const entryColumns = `entries.name, url, pinned, digest, entries.size, filename, repo, chart, version, inputs`

// currentEntries selects from the entries of the current revisions.
const currentEntries = `sets JOIN entries ON set_name = sets.name AND entries.revision = sets.revision`

func (e *Entry) columns() columns {
	return columns{&e.Name, &e.URL, &e.Pinned, hash{&e.Digest}, &e.Size, &e.Filename, &e.Repo, &e.Chart, &e.Version, &e.Inputs}
}

// Sets returns the current revisions of up to limit sets whose names begin with prefix and sort after the given one.
func (c *Catalog) Sets(ctx context.Context, prefix, after string, limit int) ([]Revision, error) {
	return all(ctx, c.read(), (*Revision).columns, `
		SELECT `+revisionColumns+` FROM sets JOIN revisions ON set_name = name AND revisions.revision = sets.revision
		WHERE name > $2 AND name >= $1 AND substr(name, 1, length($1)) = $1
		ORDER BY name LIMIT $3`, prefix, after, limit)
}

// Revisions returns up to limit kept revisions of a set, newest first, that are older than before (0: any).
func (c *Catalog) Revisions(ctx context.Context, set string, before, limit int) ([]Revision, error) {
	if before == 0 {
		before = math.MaxInt
	}
	return all(ctx, c.read(), (*Revision).columns, `
		SELECT `+revisionColumns+` FROM revisions WHERE set_name = $1 AND revision < $2
		ORDER BY revision DESC LIMIT $3`, set, before, limit)
}

// Set returns a revision of a set (0: the current one) and its entries by name, or ErrNotFound.
func (c *Catalog) Set(ctx context.Context, set string, number int) (Revision, []Entry, error) {
	return readSet(ctx, c.read(), set, number)
}

func readSet(ctx context.Context, s session, set string, number int) (Revision, []Entry, error) {
	for {
		r, err := one(ctx, s, (*Revision).columns, `
			SELECT `+revisionColumns+` FROM sets JOIN revisions ON set_name = name
			WHERE name = $1 AND revisions.revision = coalesce(nullif(CAST($2 AS BIGINT), 0), sets.revision)`, set, number)
		if err != nil {
			return Revision{}, nil, err
		}
		entries, err := all(ctx, s, (*Entry).columns, `
			SELECT `+entryColumns+` FROM entries WHERE set_name = $1 AND revision = $2 ORDER BY name`, set, r.Number)
		// A revision never changes, but it can be dropped between the two statements.
		if err != nil || len(entries) > 0 || r.Artifacts == 0 {
			return r, entries, err
		}
	}
}

// Entry returns what a name stands for in a set's current revision, or ErrNotFound.
func (c *Catalog) Entry(ctx context.Context, set, name string) (Entry, error) {
	return one(ctx, c.read(), (*Entry).columns, `
		SELECT `+entryColumns+` FROM `+currentEntries+`
		WHERE sets.name = $1 AND entries.name = $2`, set, name)
}
