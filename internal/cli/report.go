package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/gitops"
	"github.com/larder-cache/larder/internal/yamlfile"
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
		a.reportResult(subjectOf(asked, i), r)
	}
	if batch.Error != nil {
		a.complain(severityError, asked.Locate("/set"), batch.Error.Message)
	}
	if !a.json {
		a.stdout.linef("%s", strings.TrimSpace(tally(batch)+" "+setOutcome(batch)))
	}
	if batch.Set == "" && batch.Status == api.BatchCompleted {
		a.stderr.linef("No set is named, so nothing keeps these blobs. Name one in the manifest, or with --set.")
	}
}

// reportTree prints what belongs to no one batch.
func (a *app) reportTree(result ensureResult) {
	for _, noun := range slices.Sorted(maps.Keys(result.Skipped)) {
		a.stderr.linef("Skipped %s, which no cache can hold.", count(result.Skipped[noun], noun))
	}
	for _, name := range result.Orphans {
		a.stderr.linef("The tree has no team for the set %q, which still keeps its blobs. To drop it, run: larder sets delete %s", name, shellWord(name))
	}
}

// A subject is an artifact as a file names it. The zero value stands for one given on the command line.
type subject struct {
	api.Artifact

	at, via yamlfile.Position
	// pinned and locked say where the hash that its URL must serve comes from: beside the URL, or else the lock.
	pinned, locked bool
}

func subjectOf(b gitops.Batch, i int) subject {
	place := b.Places[i]
	s := subject{Artifact: b.Request.Artifacts[i], at: b.Position(i), via: place.Via}
	if place.Pinnable() {
		s.pinned, s.locked = place.Pinned(), !place.Pinned()
	}
	return s
}

// reportResult prints an artifact's warnings and its failure, if it has any.
func (a *app) reportResult(s subject, r api.Result) {
	at, via := s.at, s.via
	for _, w := range r.Warnings {
		a.complain(severityWarning, at, r.Name+": warning: "+w.Message)
	}
	f := r.Error
	if f == nil {
		return
	}
	level, lines := severityError, []string{r.Name + ": " + f.Message}
	url := cmp.Or(f.URL, r.URL)
	switch {
	case f.Code == api.CodeHashMismatch && !f.Actual.IsZero() && url != "":
		lines = a.mismatchLines(s, r, url)
	case r.Status == api.ResultSkipped:
		level, lines[0] = severityNotice, r.Name+": skipped: "+f.Message
	case url != "" && !strings.Contains(f.Message, url):
		lines = append(lines, "url       "+url)
	}
	a.complain(level, at, lines...)
	if via.File != "" && level == severityError {
		a.stderr.linef("%s: %s: failed; it is listed here", via, r.Name)
	}
}

func (a *app) mismatchLines(s subject, r api.Result, url string) []string {
	name, f := r.Name, r.Error
	lines := []string{name + ": hash mismatch", "url       " + url, "expected  " + f.Expected.String(), fmt.Sprintf("got       %s (%s)", f.Actual, size(f.Size))}
	if f.Hint != "" {
		lines = append(lines, "note      "+f.Hint)
	}
	advice := "If the change is intended, give the new hash."
	switch {
	case s.locked:
		advice = "If the change is intended, run: " + a.onPath("larder lock") + " --upgrade " + shellWord(name)
	case s.pinned:
		if name != label(s.Artifact) {
			name = r.URL // The service has added a suffix, which pin would not know.
		}
		advice = "If the change is intended, run: " + a.onPath("larder pin") + " --update " + shellWord(name)
	}
	if !f.LastMatched.IsZero() {
		advice = "This URL served the expected bytes on " + f.LastMatched.UTC().Format(time.DateOnly) + ". " + advice
	}
	return append(lines, advice)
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
