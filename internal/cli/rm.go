package cli

import (
	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/api/digest"
)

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
					return a.fail(blobResult{api.Blob{SHA256: d}, f})
				}
				if err != nil {
					return err
				}
				return a.show(b, func() { a.stdout.linef("Removed %s (%s).", d, size(b.Size)) })
			})
		},
	}
}
