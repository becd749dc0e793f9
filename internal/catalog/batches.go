package catalog

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"
)

// BatchStatus says how far a batch has come.
type BatchStatus string

// The statuses of a batch.
const (
	Running   BatchStatus = "running"
	Completed BatchStatus = "completed"
	Failed    BatchStatus = "failed"
)

// Batch is the durable record of one ensure request. The catalog does not look into Request or Report.
type Batch struct {
	ID        string
	Seq       int64 // the order of acceptance
	Status    BatchStatus
	Set       string
	DryRun    bool
	CreatedBy string
	Moved
	Artifacts, Fetched, Failures int
	Cause                        string // its first failure

	Request []byte // nil once the batch has ended
	Report  []byte
}

const (
	batchHeadColumns = `id, seq, status, set_name, dry_run, created_by, revision, moved, superseded,
		artifact_count, fetched_count, failed_count, cause`
	batchColumns = batchHeadColumns + `, request, report`
)

func (b *Batch) headColumns() columns {
	return columns{
		&b.ID, &b.Seq, &b.Status, &b.Set, &b.DryRun, &b.CreatedBy, &b.Revision, &b.Changed, &b.Superseded,
		&b.Artifacts, &b.Fetched, &b.Failures, &b.Cause,
	}
}

func (b *Batch) columns() columns { return append(b.headColumns(), &b.Request, &b.Report) }

const batchLeasePrefix = "batch:"

// owned is the condition that some process has the lease of a row of batches.
const owned = `EXISTS (SELECT 1 FROM leases WHERE leases.name = '` + batchLeasePrefix + `' || batches.id AND expires_at > {now})`

// Accept records b as a new running batch, and gives the caller its lease.
func (c *Catalog) Accept(ctx context.Context, b Batch) (Batch, Lease, error) {
	b.ID, b.Status = strings.ToLower(rand.Text()), Running
	var lease Lease
	err := c.transact(ctx, func(tx session) (err error) {
		if lease, _, err = c.claim(ctx, tx, batchLeasePrefix+b.ID); err != nil {
			return err
		}
		b.Seq, err = one(ctx, tx, scalar[int64], `
			INSERT INTO batches (id, status, set_name, dry_run, created_by, created_at, request, artifact_count)
			VALUES ($1, 'running', $2, $3, $4, {now}, $5, $6) RETURNING seq`, b.ID, b.Set, b.DryRun, b.CreatedBy, b.Request, b.Artifacts)
		return err
	})
	return b, lease, err
}

// Orphans returns the ids of the running batches that no process has, oldest first.
func (c *Catalog) Orphans(ctx context.Context) ([]string, error) {
	return all(ctx, c.read(), scalar[string], `SELECT id FROM batches WHERE status = 'running' AND NOT `+owned+` ORDER BY seq`)
}

// ClaimBatch takes the lease of a batch. It reports false if another process has it, or if the batch has ended.
func (c *Catalog) ClaimBatch(ctx context.Context, id string) (b Batch, lease Lease, ok bool, err error) {
	err = c.transact(ctx, func(tx session) (err error) {
		if lease, ok, err = c.claim(ctx, tx, batchLeasePrefix+id); !ok {
			return err
		}
		b, err = one(ctx, tx, (*Batch).columns, `SELECT `+batchColumns+` FROM batches WHERE id = $1 AND status = 'running'`, id)
		return err
	})
	if errors.Is(err, ErrNotFound) {
		return b, lease, false, nil
	}
	return b, lease, ok && err == nil, err
}

// ExpireBatches forgets the batches older than age that no process is at work on.
func (c *Catalog) ExpireBatches(ctx context.Context, age time.Duration) error {
	return c.write().exec(ctx, `DELETE FROM batches WHERE created_at <= {now} - $1 AND NOT `+owned, age.Milliseconds())
}

// Batch returns a batch, or ErrNotFound.
func (c *Catalog) Batch(ctx context.Context, id string) (Batch, error) {
	return one(ctx, c.read(), (*Batch).columns, `SELECT `+batchColumns+` FROM batches WHERE id = $1`, id)
}

// BatchStatus returns a batch's status alone, or ErrNotFound. It is cheap enough to poll.
func (c *Catalog) BatchStatus(ctx context.Context, id string) (BatchStatus, error) {
	return one(ctx, c.read(), scalar[BatchStatus], `SELECT status FROM batches WHERE id = $1`, id)
}

// ReportProgress replaces the report of a batch that still runs.
func (c *Catalog) ReportProgress(ctx context.Context, id string, report []byte) error {
	return c.write().exec(ctx, `UPDATE batches SET report = $2 WHERE id = $1 AND status = 'running'`, id, report)
}

// Finish ends a batch with the status, counts and report of b, and ends its lease. If b completed, names a set and is no
// dry run, the set becomes entries in the same transaction; or the batch fails, if it has been superseded.
// After ErrLeaseLost or ErrBlobGone nothing has changed.
func (c *Catalog) Finish(ctx context.Context, lease Lease, b Batch, entries []Entry) (Batch, error) {
	moves := b.Status == Completed && b.Set != "" && !b.DryRun
	var done Batch
	err := c.transact(ctx, func(tx session) (err error) {
		done = b
		if err := end(ctx, tx, lease); err != nil {
			return err
		}
		if moves {
			done.Moved, err = c.move(ctx, tx, Move{Set: b.Set, Entries: entries, By: b.CreatedBy}, b.Seq)
		} else if b.Set != "" {
			done.Revision, err = one(ctx, tx, scalar[int], `SELECT coalesce(max(revision), 0) FROM revisions WHERE set_name = $1`, b.Set)
		}
		if err != nil {
			return err
		}
		if done.Superseded {
			done.Status = Failed
		}
		return tx.exec(ctx, `
			UPDATE batches SET status = $2, revision = $3, moved = $4, superseded = $5, report = $6, request = NULL, finished_at = {now},
				fetched_count = $7, failed_count = $8, cause = $9
			WHERE id = $1`, b.ID, string(done.Status), done.Revision, done.Changed, done.Superseded, b.Report, b.Fetched, b.Failures, prose(b.Cause))
	})
	return done, err
}
