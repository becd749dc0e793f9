package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/gitops"
)

// reportBatch prints a batch: a row for each artifact, then what went wrong and where, then the outcome.
func (a *app) reportBatch(asked gitops.Batch, batch *api.Batch) {
	if !a.json {
		rows := make([][]string, len(batch.Artifacts))
		for i, r := range batch.Artifacts {
			rows[i] = []string{string(r.Status), r.Name, "", ""}
			if r.Error == nil && !r.SHA256.IsZero() {
				rows[i][2], rows[i][3] = size(r.Size), short(r.SHA256)
			}
		}
		a.stdout.table(rows)
	}
	for i, r := range batch.Artifacts {
		a.reportResult(asked.Position(i).String()+": "+r.Name, r)
	}
	if batch.Error != nil {
		a.stderr.linef("%s: %s", asked.Locate("/set"), batch.Error.Message)
	}
	if !a.json {
		a.stdout.linef("%s", strings.TrimSpace(tally(batch)+" "+setOutcome(batch)))
	}
	if batch.Set == "" && batch.Status == api.BatchCompleted {
		a.stderr.linef("No set is named, so nothing keeps these blobs. Name one in the manifest, or with --set.")
	}
}

// reportResult prints an artifact's warnings and its failure, if it has any, under subject.
func (a *app) reportResult(subject string, r api.Result) {
	for _, w := range r.Warnings {
		a.stderr.linef("%s: warning: %s", subject, w.Message)
	}
	f := r.Error
	if f == nil {
		return
	}
	mismatch := f.Code == api.CodeHashMismatch && !f.Actual.IsZero() && r.URL != ""
	switch {
	case mismatch:
		a.stderr.linef("%s: hash mismatch", subject)
	case r.Status == api.ResultSkipped:
		a.stderr.linef("%s: skipped: %s", subject, f.Message)
	default:
		a.stderr.linef("%s: %s", subject, f.Message)
	}
	if url := cmp.Or(f.URL, r.URL); url != "" && (mismatch || !strings.Contains(f.Message, url)) {
		a.stderr.linef("  url       %s", url)
	}
	if mismatch {
		a.stderr.linef("  expected  %s", f.Expected)
		a.stderr.linef("  got       %s (%s)", f.Actual, size(f.Size))
		if f.Hint != "" {
			a.stderr.linef("  note      %s", f.Hint)
		}
		advice := "If these are the bytes you want, change the sha256."
		if !f.LastMatched.IsZero() {
			advice = fmt.Sprintf("This URL served the expected bytes on %s. If the change is intended, change the sha256.",
				f.LastMatched.UTC().Format(time.DateOnly))
		}
		a.stderr.linef("  %s", advice)
	}
}

// tally returns a sentence such as "3 artifacts: 1 fetched, 2 hit."
func tally(batch *api.Batch) string {
	counts := map[api.ResultStatus]int{}
	for _, r := range batch.Artifacts {
		counts[r.Status]++
	}
	var parts []string
	for _, status := range []api.ResultStatus{api.ResultFetched, api.ResultRevalidated, api.ResultHit, api.ResultSkipped, api.ResultFailed} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	if len(parts) == 0 {
		return count(len(batch.Artifacts), "artifact") + "."
	}
	return count(len(batch.Artifacts), "artifact") + ": " + strings.Join(parts, ", ") + "."
}

func setOutcome(b *api.Batch) string {
	switch {
	case b.Set == "":
		return ""
	case b.Moved:
		return fmt.Sprintf("Set %s moved to revision %d.", b.Set, b.Revision)
	case b.DryRun:
		return fmt.Sprintf("Dry run: set %s was not moved.", b.Set)
	case b.Revision == 0:
		return fmt.Sprintf("Set %s was not created.", b.Set)
	default:
		return fmt.Sprintf("Set %s stays at revision %d.", b.Set, b.Revision)
	}
}
