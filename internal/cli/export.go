package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
)

// exportResult is what export prints under --json.
type exportResult struct {
	Set      string `json:"set"`
	Revision int    `json:"revision"`
	Path     string `json:"path"`
	Size     int64  `json:"size"`
}

func (a *app) exportCommand() *cobra.Command {
	var result exportResult
	cmd := &cobra.Command{
		Use:               "export SET -o FILE",
		Short:             "Write a set and its blobs as one tar",
		Long:              "Export writes a set and its blobs as one tar, for import at a site with no network or into another catalog.",
		Args:              cobra.MatchAll(operands(1, 1), required("output")),
		ValidArgsFunction: firstArgument(a.completeSets),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, name, err := openOutput(cmd, result.Path)
			if err != nil {
				return err
			}
			defer dir.Close()
			ctx := cmd.Context()
			return a.withClient(ctx, func(c *api.Client) error {
				set, err := c.Set(ctx, args[0], result.Revision)
				if err != nil {
					return err
				}
				result.Set, result.Revision = set.Name, set.Revision
				meter := a.newMeter(1)
				err = replaceFile(dir, name, func(w io.Writer) (err error) {
					result.Size, err = c.Export(ctx, set.Name, set.Revision, io.MultiWriter(w, &counter{meter: meter, name: name}))
					return err
				})
				meter.close()
				if err != nil {
					return a.failIfRefused(err)
				}
				return a.show(result, func() {
					a.stdout.linef("Wrote revision %d of set %s to %s (%s).", set.Revision, set.Name, result.Path, size(result.Size))
				})
			})
		},
	}
	cmd.Flags().StringVarP(&result.Path, "output", "o", "", "`FILE` to write")
	cmd.Flags().Var(positive(&result.Revision, "N", parseCount), "revision", "the revision to export (default: the current one)")
	return cmd
}
