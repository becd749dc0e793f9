package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/larder-cache/larder/api/digest"
)

// ErrBlobGone says that a set could not move because one of its blobs no longer exists.
var ErrBlobGone = errors.New("a blob of the set is no longer held")

// A Move makes a set exactly a list of entries.
type Move struct {
	Set     string
	Entries []Entry
	By      string
}

// Moved is the outcome of a Move.
type Moved struct {
	Revision   int  // the set's, afterwards; 0 if there is no such set
	Changed    bool // that revision is new
	Superseded bool // something accepted later had already moved the set elsewhere
}

// setRow is a locked row of sets.
type setRow struct {
	last     int // the highest revision number used
	fence    int64
	listHash string // of the current revision; empty if the set is new or deleted
}

// lockSet locks a set's row, making it if need be.
func lockSet(ctx context.Context, tx session, name string) (setRow, error) {
	row, err := one(ctx, tx, func(r *setRow) columns { return columns{&r.last, &r.fence} }, `
		INSERT INTO sets (name, revision, fence) VALUES ($1, 0, 0)
		ON CONFLICT (name) DO UPDATE SET fence = sets.fence
		RETURNING revision, fence`, name)
	if err != nil {
		return row, err
	}
	row.listHash, err = one(ctx, tx, scalar[string],
		`SELECT coalesce(max(list_hash), '') FROM revisions WHERE set_name = $1 AND revision = $2`, name, row.last)
	return row, err
}

// move carries out m for the batch numbered seq.
func (c *Catalog) move(ctx context.Context, tx session, m Move, seq int64) (Moved, error) {
	entries := slices.SortedFunc(slices.Values(m.Entries), func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	encoded, err := json.Marshal(append([]Entry{}, entries...))
	if err != nil {
		return Moved{}, err
	}
	listHash := digest.Of(encoded).String()
	row, err := lockSet(ctx, tx, m.Set)
	if err != nil {
		return Moved{}, err
	}

	moved := Moved{Revision: row.last}
	switch {
	case listHash == row.listHash:
		// The fence still advances: this batch has said what the set is to be.
	case seq < row.fence:
		if row.listHash == "" {
			moved.Revision = 0
		}
		moved.Superseded = true
		return moved, nil
	default:
		moved = Moved{Revision: row.last + 1, Changed: true}
		if err := c.addRevision(ctx, tx, m, moved.Revision, listHash, encoded); err != nil {
			return Moved{}, err
		}
	}
	return moved, tx.exec(ctx, `UPDATE sets SET revision = $2, fence = {greatest}(fence, $3) WHERE name = $1`, m.Set, moved.Revision, seq)
}

func (c *Catalog) addRevision(ctx context.Context, tx session, m Move, number int, listHash string, encoded []byte) error {
	var size int64
	distinct := make(map[digest.Digest]bool, len(m.Entries))
	digests := make([]digest.Digest, 0, len(m.Entries))
	for _, e := range m.Entries {
		if !distinct[e.Digest] {
			distinct[e.Digest] = true
			digests = append(digests, e.Digest)
			size += e.Size
		}
	}
	// Every row is locked, whatever its deadline: the collector must either see this revision or go first.
	locked, err := c.extend(ctx, tx, digests)
	if err != nil {
		return err
	}
	if len(locked) < len(digests) {
		return ErrBlobGone
	}
	err = tx.exec(ctx, `
		INSERT INTO revisions (set_name, revision, list_hash, artifact_count, size, created_at, created_by)
		VALUES ($1, $2, $3, $4, $5, {now}, $6)`, m.Set, number, listHash, len(m.Entries), size, m.By)
	if err != nil {
		return err
	}
	err = tx.exec(ctx, `
		INSERT INTO entries (set_name, revision, name, url, pinned, digest, size, filename, repo, chart, version, inputs)
		SELECT $1, $2, value->>'name', value->>'url', CAST(value->>'pinned' AS BOOLEAN), value->>'digest',
			CAST(value->>'size' AS BIGINT), value->>'filename',
			coalesce(value->>'repo', ''), coalesce(value->>'chart', ''), coalesce(value->>'version', ''), coalesce(value->>'inputs', '')
		FROM {objects}($3)`, m.Set, number, string(encoded))
	if err != nil {
		return err
	}
	return tx.exec(ctx, `DELETE FROM revisions WHERE set_name = $1 AND revision <= $2`, m.Set, number-c.config.KeepRevisions)
}

// fenceOff keeps every batch accepted so far from moving a set, whose row the caller has locked.
// It returns the seq under which the caller may move the set itself.
func fenceOff(ctx context.Context, tx session, set string) (int64, error) {
	return one(ctx, tx, scalar[int64], `
		UPDATE sets SET fence = {greatest}(fence, (SELECT coalesce(max(seq), 0) + 1 FROM batches))
		WHERE name = $1 RETURNING fence`, set)
}

// Move carries out m now, ahead of every batch accepted so far.
func (c *Catalog) Move(ctx context.Context, m Move) (moved Moved, err error) {
	err = c.transact(ctx, func(tx session) error {
		if _, err := lockSet(ctx, tx, m.Set); err != nil {
			return err
		}
		moved, err = c.moveNow(ctx, tx, m)
		return err
	})
	return moved, err
}

func (c *Catalog) moveNow(ctx context.Context, tx session, m Move) (Moved, error) {
	seq, err := fenceOff(ctx, tx, m.Set)
	if err != nil {
		return Moved{}, err
	}
	return c.move(ctx, tx, m, seq)
}

// ErrNoEarlierRevision says that a set's current revision is its only kept one.
var ErrNoEarlierRevision = errors.New("the set has no earlier kept revision")

// RollBack is Move to the list of a kept revision; 0 stands for the one before the current one.
func (c *Catalog) RollBack(ctx context.Context, set string, number int, by string) (moved Moved, err error) {
	err = c.transact(ctx, func(tx session) error {
		row, err := lockSet(ctx, tx, set)
		switch {
		case err != nil:
			return err
		case row.listHash == "":
			return ErrNotFound
		case number == 0 && row.last == 1:
			return ErrNoEarlierRevision
		}
		_, entries, err := readSet(ctx, tx, set, cmp.Or(number, row.last-1))
		if number == 0 && errors.Is(err, ErrNotFound) {
			return ErrNoEarlierRevision
		}
		if err == nil {
			moved, err = c.moveNow(ctx, tx, Move{Set: set, Entries: entries, By: by})
		}
		return err
	})
	return moved, err
}

// DeleteSet drops every revision of a set, or returns ErrNotFound.
func (c *Catalog) DeleteSet(ctx context.Context, set string) error {
	return c.transact(ctx, func(tx session) error {
		row, err := lockSet(ctx, tx, set)
		if err != nil {
			return err
		}
		if row.listHash == "" {
			return ErrNotFound
		}
		if _, err := fenceOff(ctx, tx, set); err != nil {
			return err
		}
		return tx.exec(ctx, `DELETE FROM revisions WHERE set_name = $1`, set)
	})
}
