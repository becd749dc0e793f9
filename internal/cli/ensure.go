package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/gitops"
	"github.com/larder-cache/larder/internal/yamlfile"
)

// ensureResult is what ensure prints under --json.
type ensureResult struct {
	Status  api.BatchStatus `json:"status"`
	Batches []*api.Batch    `json:"batches"`
}

func (a *app) ensureCommand() *cobra.Command {
	var (
		opts                           gitops.Options
		dryRun, verifyURLs, allowStale bool
	)
	cmd := &cobra.Command{
		Use:   "ensure [PATH]",
		Short: "Make sure that the cache holds every artifact of a manifest",
		Long: `Ensure reads the manifest at PATH (a file, or a folder with a larder.yaml; default ".")
and downloads what the cache lacks. If every artifact succeeds, the manifest's set
becomes exactly that list. If any fails, the set stays as it was.`,
		Example: "  larder ensure --dry-run\n  larder ensure deploy/larder.yaml --set staging",
		Args:    operands(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("set") && opts.Set == "" {
				// An unset variable in a staging job must not move the set that the file names.
				return errors.New("--set is empty; give it a name, or leave it out")
			}
			path := "."
			if len(args) > 0 {
				path = args[0]
			}
			batches, err := gitops.Read(path, opts)
			if err != nil {
				return err
			}
			for i := range batches {
				req := &batches[i].Request
				req.DryRun, req.VerifyURLs, req.AllowStale = dryRun, verifyURLs, allowStale
			}
			return a.withClient(cmd.Context(), func(c *api.Client) error { return a.ensure(cmd.Context(), c, batches) })
		},
	}
	cmd.Flags().StringVar(&opts.Set, "set", "", "`NAME` of the set to move, instead of the manifest's")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "fetch and verify, but move no set")
	cmd.Flags().BoolVar(&verifyURLs, "verify-urls", false, "download a held artifact until its URL has once been seen to serve its hash")
	cmd.Flags().BoolVar(&allowStale, "allow-stale", false, "when an unpinned URL fails, take the bytes that it last served")
	cmd.Flags().Var(choice(&opts.Format, gitops.Formats()...), "format", "how to read PATH (default: told from what is there)")
	completeFlag(cmd, "set", a.completeSets)
	completeFlag(cmd, "format", cobra.FixedCompletions(gitops.Formats(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (a *app) ensure(ctx context.Context, c *api.Client, batches []gitops.Batch) error {
	result := ensureResult{Status: api.BatchCompleted, Batches: []*api.Batch{}}
	for _, asked := range batches {
		batch, err := a.runBatch(ctx, c, asked.Request)
		if err != nil {
			return locate(err, asked)
		}
		if batch.Status != api.BatchCompleted {
			result.Status = api.BatchFailed
		}
		result.Batches = append(result.Batches, batch)
		a.reportBatch(asked, batch)
	}
	if a.json {
		if err := a.stdout.json(result); err != nil {
			return err
		}
	}
	if result.Status != api.BatchCompleted {
		return errFailed
	}
	return nil
}

// runBatch waits for a batch, showing its progress. The batch has one result for each artifact asked for.
func (a *app) runBatch(ctx context.Context, c *api.Client, req api.EnsureRequest) (*api.Batch, error) {
	meter := a.newMeter(len(req.Artifacts))
	defer meter.close()
	batch, err := c.Ensure(ctx, req, func(b *api.Batch) {
		for i, r := range b.Artifacts {
			if r.Status == api.ResultPending {
				meter.advance(i, r.Name, r.BytesDone, r.Size)
			} else {
				meter.finish(i)
			}
		}
	})
	if err == nil && len(batch.Artifacts) != len(req.Artifacts) {
		return nil, errors.New("the server did not answer with one result for each artifact; is it a Larder?")
	}
	return batch, err
}

// locate turns the service's complaints about a request into faults of the files behind it.
func locate(err error, asked gitops.Batch) error {
	problem, ok := errors.AsType[*api.Problem](err)
	if !ok || len(problem.Errors) == 0 {
		return err
	}
	var faults yamlfile.Faults
	for _, e := range problem.Errors {
		faults = append(faults, yamlfile.Fault{Position: asked.Locate(e.Pointer), Cause: fieldCause(e)})
	}
	return faults.Err()
}

// fieldCause words a complaint about /artifacts/3/mirrors/0 as "mirrors: …".
func fieldCause(e api.FieldError) string {
	field := strings.TrimRight(e.Pointer, "/0123456789")
	if strings.HasSuffix(e.Pointer, "/sha256") {
		field = e.Pointer
	}
	field = field[strings.LastIndexByte(field, '/')+1:]
	if field == "" || field == "artifacts" {
		return e.Detail
	}
	return field + ": " + e.Detail
}
