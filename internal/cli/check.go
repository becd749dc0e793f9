package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
)

func (a *app) checkCommand() *cobra.Command {
	var req api.CheckRequest
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Hash everything that is stored",
		Long: `Check hashes every blob, and reports those that are lost or damaged. It exits with 1 if any
is left unrepaired.

After a catalog has been lost, run it with --adopt and without --server, giving the service's
own --database and --storage. That pairs the two, and takes in every object as an upload.`,
		Args:              operands(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.config.Adopt = req.Adopt
			return a.withClient(cmd.Context(), func(c *api.Client) error { return a.check(cmd.Context(), c, req) })
		},
	}
	cmd.Flags().BoolVar(&req.Repair, "repair", false, "fetch lost and damaged blobs again from the URLs known for them")
	cmd.Flags().BoolVar(&req.Adopt, "adopt", false, "take in the objects that the catalog does not know")
	return cmd
}

func (a *app) check(ctx context.Context, c *api.Client, req api.CheckRequest) error {
	status, err := c.Status(ctx)
	if err != nil {
		return err
	}
	meter := a.newMeter(1)
	report, err := c.Check(ctx, req, func(r *api.CheckReport) { meter.advance(0, "checking", r.Size, max(r.Size, status.Size)) })
	meter.close()
	if err != nil {
		return err
	}
	err = a.show(report, func() { a.printCheck(report, req) })
	if slices.ContainsFunc(report.Findings, func(f api.Finding) bool { return !f.Repaired }) {
		return errors.Join(err, errFailed)
	}
	return err
}

func (a *app) printCheck(report *api.CheckReport, req api.CheckRequest) {
	var rows [][]string
	repaired := 0
	for _, f := range report.Findings {
		if f.Repaired {
			repaired, f.Detail = repaired+1, "repaired"
		}
		rows = append(rows, []string{string(f.Fault), f.Key, f.Detail})
	}
	a.stdout.table(rows)
	a.stdout.linef("Checked %s (%s): %d lost or damaged, %d repaired.", count(report.Blobs, "blob"), size(report.Size), len(rows), repaired)
	if len(rows) > 0 && !req.Repair {
		a.stdout.linef("To fetch them again, run: larder check --repair")
	}
	if req.Adopt {
		a.stdout.linef("Adopted %s.", count(report.Adopted, "object"))
	} else if report.Unknown > 0 {
		a.stdout.linef("The catalog does not know %s in storage. To take them in, run: larder check --adopt", count(report.Unknown, "object"))
	}
}
