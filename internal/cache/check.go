package cache

import (
	"context"
	"errors"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
	"github.com/larder-cache/larder/internal/catalog"
)

// checkTurn is about how long one call of Check or Scrub goes on, so that no request outlasts a proxy's patience.
const checkTurn = 5 * time.Second

// Check hashes blobs in the order of their hashes, from after the given one, for a turn. The report's Next says where
// to go on; after the last blob it is empty, and the report also covers the objects that have no row.
func (c *Cache) Check(ctx context.Context, after digest.Digest, repair, adopt bool) (api.CheckReport, error) {
	report := api.CheckReport{Findings: []api.Finding{}}
	blobs, err := c.catalog.Blobs(ctx, after, stride)
	if err != nil {
		return report, err
	}
	if len(blobs) == 0 {
		return report, c.checkUnknown(ctx, adopt, &report)
	}
	err = c.checkSome(ctx, blobs, repair, &report)
	if report.Blobs > 0 {
		report.Next = blobs[report.Blobs-1].Digest.String()
	}
	return report, err
}

// Scrub hashes, for a turn, the blobs that have gone unchecked for age, and repairs what it can.
func (c *Cache) Scrub(ctx context.Context, age time.Duration) error {
	blobs, err := c.catalog.Unchecked(ctx, age, stride)
	if err != nil {
		return err
	}
	return c.checkSome(ctx, blobs, true, new(api.CheckReport))
}

// checkSome checks blobs from the first on, until they or the turn end.
func (c *Cache) checkSome(ctx context.Context, blobs []catalog.Blob, repair bool, report *api.CheckReport) error {
	began := time.Now()
	for _, b := range blobs {
		finding, err := c.checkOne(ctx, b, repair)
		if err != nil {
			return err
		}
		report.Blobs, report.Size = report.Blobs+1, report.Size+b.Size
		if finding.Fault != "" {
			report.Findings = append(report.Findings, finding)
		}
		if time.Since(began) > checkTurn {
			break
		}
	}
	return nil
}

// checkOne returns a finding with no fault if b is sound.
func (c *Cache) checkOne(ctx context.Context, b catalog.Blob, repair bool) (api.Finding, error) {
	fault, err := c.recheck(ctx, b)
	finding := api.Finding{SHA256: b.Digest, Key: b.Key, Fault: api.Fault(fault)}
	if err != nil && c.PingStore(ctx) == nil {
		// The trouble is with this object alone. It is no verdict on the bytes, but must not keep the rest from being checked.
		c.log.ErrorContext(ctx, "blob is unreadable", "sha256", b.Digest, "error", err)
		finding.Fault, finding.Detail = api.FaultUnreadable, err.Error()
		_, err = c.catalog.RecordCheck(ctx, b, b.Fault)
		return finding, err
	}
	if err != nil || fault == catalog.Sound || !repair {
		return finding, err
	}
	outcome, err := c.Fetch(Artifact{Digest: b.Digest}).Wait(ctx)
	if finding.Repaired = outcome.Failure == nil; !finding.Repaired {
		finding.Detail = outcome.Failure.Message
	}
	return finding, err
}

// recheck hashes b's object and records the verdict, which may clear a fault: the object may have been restored.
func (c *Cache) recheck(ctx context.Context, b catalog.Blob) (catalog.Fault, error) {
	err := c.verify(ctx, b)
	if err == nil {
		_, err = c.catalog.RecordCheck(ctx, b, catalog.Sound)
	}
	if !errors.Is(err, ErrNotHeld) {
		return catalog.Sound, err
	}
	// Read the verdict back: a blob that was collected or repaired meanwhile has no fault.
	now, err := c.catalog.Blob(ctx, b.Digest)
	if errors.Is(err, catalog.ErrNotFound) {
		return catalog.Sound, nil
	}
	return now.Fault, err
}
