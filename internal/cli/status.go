package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
)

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
	return a.show(s, func() {
		a.stdout.table([][]string{
			{"blobs", fmt.Sprintf("%d (%s)", s.Blobs, size(s.Size))},
			{"sets", strconv.FormatInt(s.Sets, 10)},
			{"sources", strconv.FormatInt(s.Sources, 10)},
			{"running batches", strconv.FormatInt(s.RunningBatches, 10)},
			{"catalog", s.Catalog},
			{"storage", s.Storage},
			{"version", s.Version},
		})
	})
}
