package cli

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
)

func (a *app) importCommand() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Take in a set that export wrote",
		Long:  "Import verifies and stores every blob of an export, and then moves its set. If any blob is wrong, the set stays as it was.",
		Args:  operands(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer f.Close()
			length := int64(-1)
			if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
				length = info.Size()
			}
			return a.withClient(cmd.Context(), func(c *api.Client) error {
				meter := a.newMeter(1)
				set, err := c.Import(cmd.Context(), name, io.TeeReader(f, &counter{meter: meter, name: f.Name(), length: max(length, 0)}), length)
				meter.close()
				if err != nil {
					return a.failIfRefused(err)
				}
				return a.showMoved(set)
			})
		},
	}
	cmd.Flags().Var(nonEmpty(&name, "NAME"), "set", "the set to move, instead of the one that was exported")
	return cmd
}
