package cli

import (
	"errors"
	"fmt"
	"path"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/gitops"
)

func (a *app) rewriteCommand() *cobra.Command {
	// Fleet will no longer see the vendor's URL, so noticing a forgotten hash falls to us.
	flags := ensureFlags{verifyURLs: true}
	cmd := &cobra.Command{
		Use:   "rewrite SRC DST",
		Short: "Copy a Fleet tree with its URLs pointing at the cache",
		Long: `Rewrite ensures the Fleet GitOps tree SRC, and then copies it to DST with each package's URL
replaced by its link to the cache and its hash filled in. Give DST to fleetctl gitops.

DST must be new, empty, or what an earlier rewrite wrote. With --dry-run no set moves, and
DST is written all the same.`,
		Example: "  larder rewrite . /tmp/fleet --set prod\n  fleetctl gitops -f /tmp/fleet/default.yml -f /tmp/fleet/teams/workstations.yml",
		Args:    operands(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if a.server == "" {
				return errors.New("rewrite needs --server or LARDER_SERVER: a Fleet server has to be able to follow the links")
			}
			if flags.Format != "" && flags.Format != gitops.Fleet {
				return errors.New("rewrite works only on a Fleet tree")
			}
			flags.Format = gitops.Fleet
			copier, err := gitops.NewCopier(args[0], args[1])
			if err != nil {
				return err
			}
			tree, err := flags.read(a.pathOperand(args))
			if err == nil {
				err = copier.Check(tree)
			}
			if err != nil {
				return err
			}
			return a.withClient(cmd.Context(), func(c *api.Client) error {
				result, err := a.ensure(cmd.Context(), c, tree)
				if err == nil && result.Status == api.BatchCompleted {
					err = a.rewrite(tree, result, copier)
				}
				if err != nil {
					return err
				}
				return a.conclude(result)
			})
		},
	}
	flags.register(a, cmd)
	return cmd
}

func (a *app) rewrite(tree *gitops.Tree, result ensureResult, copier *gitops.Copier) error {
	for i, batch := range result.Batches {
		asked := tree.Batches[i]
		for j, r := range batch.Artifacts {
			switch {
			case r.Status == api.ResultSkipped:
			case r.URL == "" && path.Ext(r.Filename) == "":
				// Fleet tells an installer's type by its name, and would refuse one that it accepts by hash.
				a.complain(severityWarning, asked.Position(j), r.Name+": warning: left with no URL, since its blob has no file name; upload it with: larder put FILE")
			default:
				asked.Places[j].Redirect(r.DownloadURL, r.SHA256)
			}
		}
	}
	edits, err := tree.Edits()
	if err != nil {
		return err
	}
	if err := copier.Copy(edits); err != nil {
		return fmt.Errorf("write the copy: %w", err)
	}
	if !a.json {
		a.stdout.linef("Wrote the copy, with %s rewritten.", count(len(edits), "file"))
	}
	return nil
}
