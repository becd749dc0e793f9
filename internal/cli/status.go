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

	Drift []api.Drift `json:"drift"`
	Stale []api.Repo  `json:"stale"`
}

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "status",
		Short:             "Show what the cache holds",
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
	result := statusResult{Status: s}
	if result.Drift, err = collect(c.Drift(ctx)); err != nil {
		return err
	}
	if result.Stale, err = collect(c.Repos(ctx)); err != nil {
		return err
	}
	result.Stale = slices.DeleteFunc(result.Stale, func(r api.Repo) bool { return r.Error == "" })
	return a.show(result, func() {
		a.stdout.table([][]string{
			{"blobs", fmt.Sprintf("%d (%s)", s.Blobs, size(s.Size))},
			{"sets", strconv.FormatInt(s.Sets, 10)},
			{"sources", strconv.FormatInt(s.Sources, 10)},
			{"running batches", strconv.FormatInt(s.RunningBatches, 10)},
			{"lost or damaged", strconv.FormatInt(s.FaultyBlobs, 10)},
			{"drifted URLs", strconv.FormatInt(s.DriftedURLs, 10)},
			{"chart repositories", fmt.Sprintf("%d (%d stale)", s.Repos, s.StaleIndexes)},
			{"catalog", s.Catalog},
			{"storage", s.Storage},
			{"version", s.Version},
		})
		if len(result.Stale) > 0 {
			a.stdout.table(append([][]string{{}}, repoRows(result.Stale)...))
		}
		if len(result.Drift) > 0 {
			rows := [][]string{{}, {"DRIFT", "SINCE", "PINNED", "URL"}}
			for _, d := range result.Drift {
				rows = append(rows, []string{string(d.State), moment(d.Since), short(d.SHA256), d.URL})
			}
			a.stdout.table(rows)
		}
	})
}
