package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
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

func (a *app) rmCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "rm SHA256",
		Short:             "Remove one blob, even an upload",
		Long:              "Rm removes a blob. It refuses one that is in a kept revision, or within --grace of being reported present.",
		Args:              operands(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			d, err := digest.Parse(args[0])
			if err != nil {
				return err
			}
			return a.withClient(cmd.Context(), func(c *api.Client) error {
				b, err := c.Remove(cmd.Context(), d)
				if f := asFailure(err); f != nil {
					a.stderr.linef("%s", f.Message)
					return errors.Join(a.show(blobResult{api.Blob{SHA256: d}, f}, func() {}), errFailed)
				}
				if err != nil {
					return err
				}
				return a.show(b, func() { a.stdout.linef("Removed %s (%s).", d, size(b.Size)) })
			})
		},
	}
}
