package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
)

// statusResult is what status prints under --json.
type statusResult struct {
	*api.Status

	Failures []api.BatchSummary `json:"failures"`
	Drift    []api.Drift        `json:"drift"`
	Stale    []api.Repo         `json:"stale"`
}

// recentFailures is how many failed batches status shows.
const recentFailures = 5

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "status",
		Short:             "Show what the cache holds, saves and is downloading, and what has gone wrong",
		Args:              operands(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              a.action(a.status),
	}
}

func (a *app) status(ctx context.Context, c *api.Client, _ []string) error {
	s, err := c.Status(ctx)
	if err != nil {
		return err
	}
	result := statusResult{Status: s, Failures: []api.BatchSummary{}}
	if result.Drift, err = collect(c.Drift(ctx)); err != nil {
		return err
	}
	if result.Stale, err = collect(c.Repos(ctx)); err != nil {
		return err
	}
	result.Stale = slices.DeleteFunc(result.Stale, func(r api.Repo) bool { return r.Error == "" })
	for b, err := range c.Batches(ctx, true) {
		if err != nil {
			return err
		}
		if result.Failures = append(result.Failures, b); len(result.Failures) == recentFailures {
			break
		}
	}
	return a.show(result, func() { a.printStatus(result) })
}

func (a *app) printStatus(s statusResult) {
	a.stdout.table([][]string{
		{"blobs", fmt.Sprintf("%d (%s)", s.Blobs, size(s.Size))},
		{"sets", strconv.FormatInt(s.Sets, 10)},
		{"sources", strconv.FormatInt(s.Sources, 10)},
		{"running batches", strconv.FormatInt(s.RunningBatches, 10)},
		{"lost or damaged", strconv.FormatInt(s.FaultyBlobs, 10)},
		{"drifted URLs", strconv.FormatInt(s.DriftedURLs, 10)},
		{"chart repositories", fmt.Sprintf("%d (%d stale)", s.Repos, s.StaleIndexes)},
		{"last 24 hours", usage(s.LastDay)},
		{"last 30 days", usage(s.LastMonth)},
		{"catalog", s.Catalog},
		{"storage", s.Storage},
		{"version", s.Version},
	})
	section(&a.stdout, s.Downloads, []string{"DOWNLOADING", "OF", "SINCE", "URL"}, func(d api.Download) []string {
		total := "?"
		if d.Size > 0 {
			total = size(d.Size)
		}
		return []string{size(d.BytesDone), total, moment(d.StartedAt), d.URL}
	})
	section(&a.stdout, s.Failures, []string{"FAILED BATCH", "SENT", "SET", "CAUSE"}, func(b api.BatchSummary) []string {
		return []string{b.ID, moment(b.CreatedAt), b.Set, b.Cause}
	})
	if len(s.Stale) > 0 {
		a.stdout.table(append([][]string{{}}, repoRows(s.Stale)...))
	}
	a.printDrift(s.Drift)
}

func (a *app) printDrift(drift []api.Drift) {
	section(&a.stdout, drift, []string{"DRIFT", "SINCE", "PINNED", "URL"}, func(d api.Drift) []string {
		return []string{string(d.State), moment(d.Since), short(d.SHA256), d.URL}
	})
}

func usage(u api.Usage) string {
	rate := ""
	if asked := u.Hits + u.Fetches; asked > 0 {
		rate = fmt.Sprintf(" (%d%%)", 100*u.Hits/asked)
	}
	return fmt.Sprintf("%d hit%s, %d fetched, %d failed; %s saved, %s fetched, %s served",
		u.Hits, rate, u.Fetches, u.Failures, size(u.SavedBytes), size(u.FetchedBytes), size(u.ServedBytes))
}
