package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/gitops"
	"github.com/larder-cache/larder/internal/yamlfile"
)

// ensureResult is what ensure and rewrite print under --json.
type ensureResult struct {
	Status  api.BatchStatus `json:"status"`
	Batches []*api.Batch    `json:"batches"`
	// Reasons say why no versions could be chosen, and so no batch was sent.
	Reasons []string `json:"reasons,omitempty"`
	// Skipped counts what no cache can hold.
	Skipped map[string]int `json:"skipped,omitempty"`
	// Uncached lists what a helmfile tree needs but no artifact can stand for.
	Uncached []gitops.Uncached `json:"uncached,omitempty"`
	// Orphans are the sets under the tree's prefix that it no longer names.
	Orphans []string `json:"orphans,omitempty"`
}

func (a *app) ensureCommand() *cobra.Command {
	var flags ensureFlags
	cmd := &cobra.Command{
		Use:   "ensure [PATH]",
		Short: "Make sure that the cache holds every artifact of a manifest or a tree",
		Long: `Ensure reads PATH (default "."): a larder.yaml, a Fleet GitOps tree or a helmfile tree.
It downloads what the cache lacks. If every artifact succeeds, each set becomes exactly
its list. If any fails, all sets stay as they were.`,
		Example: "  larder ensure --dry-run\n  larder ensure deploy/larder.yaml --set staging\n  larder ensure fleet-gitops --set prod",
		Args:    operands(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			tree, err := flags.read(a.pathOperand(args))
			if err != nil {
				return err
			}
			return a.withClient(cmd.Context(), func(c *api.Client) error {
				result, err := a.ensure(cmd.Context(), c, tree)
				if err != nil {
					return err
				}
				return a.conclude(result)
			})
		},
	}
	flags.register(a, cmd)
	flags.registerEnvironment(cmd)
	return cmd
}

// ensure runs a tree's batches, and reports on them in text.
func (a *app) ensure(ctx context.Context, c *api.Client, tree *gitops.Tree) (ensureResult, error) {
	err := a.makeExact(ctx, c, tree)
	if reasons, ok := errors.AsType[refusedError](err); ok {
		return ensureResult{Status: api.BatchFailed, Batches: []*api.Batch{}, Reasons: reasons}, nil
	}
	if err != nil {
		return ensureResult{}, err
	}
	batches, err := a.runBatches(ctx, c, tree.Batches)
	result := ensureResult{Status: api.BatchCompleted, Batches: batches, Skipped: tree.Skipped, Uncached: tree.Uncached}
	for i, batch := range batches {
		if batch.Status != api.BatchCompleted {
			result.Status = api.BatchFailed
		}
		a.reportBatch(tree.Batches[i], batch)
	}
	if err == nil {
		result.Orphans, err = orphans(ctx, c, tree)
	}
	if err == nil {
		a.reportTree(result)
		for _, u := range tree.Uncached {
			a.complain(severityNotice, yamlfile.Position{File: u.File, Line: u.Line}, u.What+": not cached: "+u.Reason)
		}
	}
	return result, err
}

// orphans lists the sets that a tree is meant to name, and does not.
func orphans(ctx context.Context, c *api.Client, tree *gitops.Tree) (names []string, err error) {
	if tree.Owns == "" {
		return nil, nil
	}
	named := map[string]bool{}
	for _, b := range tree.Batches {
		named[b.Request.Set] = true
	}
	for set, err := range c.Sets(ctx, tree.Owns) {
		if err != nil {
			return nil, err
		}
		if !named[set.Name] {
			names = append(names, set.Name)
		}
	}
	return names, nil
}

// conclude prints the JSON, and gives the exit status.
func (a *app) conclude(result ensureResult) error {
	if result.Status != api.BatchCompleted {
		return a.fail(result)
	}
	return a.show(result, func() {})
}
