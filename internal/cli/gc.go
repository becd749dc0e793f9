package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
)

func (a *app) gcCommand() *cobra.Command {
	var req api.CollectRequest
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Collect the blobs that nothing keeps",
		Long: `Gc takes the blobs that no kept revision has and that have gone unused for --retain,
or the least recently used of them beyond --max-size. It never takes an upload, or a blob
within --grace of being reported present. It also clears away what dead processes left.`,
		Args:              operands(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.action(func(ctx context.Context, c *api.Client, _ []string) error {
			done, err := c.Collect(ctx, req)
			if err != nil {
				return err
			}
			return a.show(done, func() { a.printCollection(done) })
		}),
	}
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "only say what would go")
	cmd.Flags().Var(checkedValue{"DURATION", func(text string) error {
		d, err := parseDuration(text)
		req.OlderThan = d.String()
		return err
	}}, "older-than", "take blobs unused for this long, instead of --retain")
	return cmd
}

func (a *app) printCollection(done *api.Collection) {
	for _, b := range done.Collected {
		a.stdout.linef("%s  %s", b.SHA256, size(b.Size))
	}
	if done.DryRun {
		a.stdout.linef("Would collect %s (%s).", count(done.Blobs, "blob"), size(done.Size))
		return
	}
	a.stdout.linef("Collected %s (%s), and cleared %s.", count(done.Blobs, "blob"), size(done.Size), count(done.Leftovers, "leftover"))
}
