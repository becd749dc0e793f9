package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/gitops"
	"github.com/larder-cache/larder/internal/lock"
	"github.com/larder-cache/larder/internal/resolve"
	"github.com/larder-cache/larder/internal/yamlfile"
)

// lockResult is what lock prints under --json.
type lockResult struct {
	Status    string       `json:"status"` // written, unchanged, fits or refused
	Artifacts []lock.Entry `json:"artifacts,omitempty"`
	Reasons   []string     `json:"reasons,omitempty"`
}

func (a *app) lockCommand() *cobra.Command {
	var opts lock.Options
	var check bool
	cmd := &cobra.Command{
		Use:   "lock [PATH]",
		Short: "Write an exact version, URL and hash for each artifact to larder.lock",
		Long: `Lock chooses the core's version first, and then the newest of each other artifact that fits.
What is locked stays until it is upgraded by name. If no versions fit, it exits with 1 and the
lock stays as it was; if it could not check, with 2.`,
		Example: "  larder lock\n  larder lock --upgrade pulp-file\n  larder lock --check",
		Args:    operands(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			tree, err := gitops.Read(pathOperand(args), gitops.Options{Format: gitops.Manifest})
			if err != nil {
				return err
			}
			old, err := lock.Read(lock.Path(tree.Manifest))
			if err != nil {
				return err
			}
			if check {
				return a.checkLock(tree, old)
			}
			return a.withClient(cmd.Context(), func(c *api.Client) error { return a.lock(cmd.Context(), c, tree, old, opts) })
		},
	}
	cmd.Flags().StringArrayVar(&opts.Upgrade, "upgrade", nil, "move the artifact `NAME` to the newest version that fits (repeats)")
	cmd.Flags().BoolVar(&opts.UpgradeAll, "upgrade-all", false, "do that for every artifact but the core")
	cmd.Flags().BoolVar(&check, "check", false, "ask nobody, and exit with 1 unless the lock fits the manifest")
	cmd.MarkFlagsMutuallyExclusive("check", "upgrade")
	cmd.MarkFlagsMutuallyExclusive("check", "upgrade-all")
	return cmd
}

func (a *app) checkLock(tree *gitops.Tree, f *lock.File) error {
	misfits := yamlfile.Faults{{Position: yamlfile.Position{File: tree.Manifest}, Cause: "there is no larder.lock; run: larder lock"}}
	if f != nil {
		var err error
		if misfits, err = lock.Misfits(tree, f); err != nil {
			return err
		}
	}
	if len(misfits) == 0 {
		return a.show(lockResult{Status: "fits", Artifacts: f.Artifacts}, func() { a.stdout.linef("The lock fits the manifest.") })
	}
	result := lockResult{Status: "refused"}
	for _, m := range misfits {
		a.complain(severityError, m.Position, m.Cause)
		result.Reasons = append(result.Reasons, m.Cause)
	}
	return errors.Join(a.show(result, func() {}), errFailed)
}

func (a *app) lock(ctx context.Context, c *api.Client, tree *gitops.Tree, old *lock.File, opts lock.Options) error {
	f, err := a.resolve(ctx, c, tree, old, opts)
	if refused, ok := errors.AsType[refusedError](err); ok {
		return errors.Join(a.show(lockResult{Status: "refused", Reasons: refused}, func() {}), err)
	}
	if err != nil {
		return err
	}
	text, err := f.Bytes()
	if err != nil {
		return err
	}
	path, result := lock.Path(tree.Manifest), lockResult{Status: "unchanged", Artifacts: f.Artifacts}
	// Git on Windows may have given the file other line ends, which are no change.
	if before, _ := os.ReadFile(path); !bytes.Equal(bytes.ReplaceAll(before, []byte("\r\n"), []byte("\n")), text) {
		if resolved, err := gitops.RealPath(path); err == nil {
			path = resolved
		}
		if err := writeFile(path, text); err != nil {
			return err
		}
		result.Status = "written"
	}
	return a.show(result, func() {
		a.stdout.table(lockRows(old, f))
		a.stdout.linef("%s: %s, with %s.", lock.Path(tree.Manifest), result.Status, count(len(f.Artifacts), "artifact"))
	})
}

func lockRows(old, now *lock.File) (rows [][]string) {
	describe := func(e lock.Entry) string { return cmp.Or(e.Version, short(e.SHA256)) }
	before := map[string][]lock.Entry{}
	if old != nil {
		for _, e := range old.Artifacts {
			before[e.Name] = append(before[e.Name], e)
		}
	}
	for _, e := range now.Artifacts {
		switch was := before[e.Name]; {
		case len(was) == 0:
			rows = append(rows, []string{"locked", e.Name, describe(e)})
		case slices.Contains(was, e):
			rows = append(rows, []string{"kept", e.Name, describe(e)})
		default:
			rows = append(rows, []string{"moved", e.Name, describe(was[0]) + " -> " + describe(e)})
		}
	}
	return rows
}

// refusedError is an errFailed whose reasons have been printed.
type refusedError []string

func (refusedError) Error() string { return errFailed.Error() }
func (refusedError) Unwrap() error { return errFailed }

// resolve chooses versions, and reports on them.
func (a *app) resolve(ctx context.Context, c *api.Client, tree *gitops.Tree, old *lock.File, opts lock.Options) (*lock.File, error) {
	service := lock.Service{Client: c, Run: func(ctx context.Context, req api.EnsureRequest) (*api.Batch, error) { return a.runBatch(ctx, c, req) }}
	resolution, err := lock.Resolve(ctx, service, tree, old, opts)
	for _, warning := range resolution.Warnings {
		a.complain(severityWarning, yamlfile.Position{File: tree.Manifest}, "warning: "+warning)
	}
	manifest := tree.Batches[0]
	if refusal, ok := errors.AsType[*resolve.Refusal](err); ok {
		reasons := slices.DeleteFunc([]string{refusal.Reason, refusal.Nearest}, func(s string) bool { return s == "" })
		a.complain(severityError, lock.Position(tree, refusal.Artifact), reasons...)
		return nil, refusedError(reasons)
	}
	if failed, ok := errors.AsType[*lock.Failed](err); ok {
		var reasons refusedError
		for i, r := range failed.Results {
			a.reportResult(subjectOf(manifest, failed.Artifacts[i]), r)
			reasons = append(reasons, fmt.Sprintf("%s: %s", r.Name, r.Error.Message))
		}
		return nil, reasons
	}
	return resolution.File, err
}

// applyLock makes a manifest's batch exact by its lock, which must fit it. It reports false if the tree has no lock.
func applyLock(tree *gitops.Tree) (bool, error) {
	if tree.Manifest == "" {
		return false, nil
	}
	f, err := lock.Read(lock.Path(tree.Manifest))
	if err != nil || f == nil {
		return false, err
	}
	misfits, err := lock.Misfits(tree, f)
	if err = cmp.Or(err, misfits.Err()); err != nil {
		return false, err
	}
	return true, lock.Apply(tree, f)
}

// makeExact gives each artifact of a manifest an exact version: that of its lock, or else the one that lock would choose now.
func (a *app) makeExact(ctx context.Context, c *api.Client, tree *gitops.Tree) error {
	if locked, err := applyLock(tree); locked || err != nil || tree.Manifest == "" || !lock.Needed(tree) {
		return err
	}
	f, err := a.resolve(ctx, c, tree, nil, lock.Options{VersionsOnly: true, AllowStale: tree.Batches[0].Request.AllowStale})
	if err != nil {
		return err
	}
	return lock.Apply(tree, f)
}
