package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/gitops"
	"github.com/larder-cache/larder/internal/lock"
	"github.com/larder-cache/larder/internal/yamlfile"
)

// lockResult is what lock prints under --json.
type lockResult struct {
	Status    string       `json:"status"` // written, unchanged, fits or refused
	Artifacts []lock.Entry `json:"artifacts"`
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
		Args:    cobra.MatchAll(operands(0, 1), apart("check", "upgrade", "upgrade-all")),
		RunE: func(cmd *cobra.Command, args []string) error {
			tree, err := gitops.Read(a.pathOperand(args), gitops.Options{Format: gitops.Manifest})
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
	return cmd
}

func (a *app) checkLock(tree *gitops.Tree, f *lock.File) error {
	misfits := yamlfile.Faults{{Position: yamlfile.Position{File: tree.Manifest}, Cause: "there is no larder.lock; run: " + a.onPath("larder lock")}}
	if f != nil {
		var err error
		if misfits, err = a.misfits(tree, f); err != nil {
			return err
		}
	}
	if len(misfits) == 0 {
		return a.show(lockResult{Status: "fits", Artifacts: orEmpty(f.Artifacts)}, func() { a.stdout.linef("The lock fits the manifest.") })
	}
	return a.fail(lockResult{Status: "refused", Artifacts: []lock.Entry{}, Reasons: a.complainOf(misfits)})
}

func (a *app) lock(ctx context.Context, c *api.Client, tree *gitops.Tree, old *lock.File, opts lock.Options) error {
	f, err := a.resolve(ctx, c, tree, old, opts)
	if refused, ok := errors.AsType[refusedError](err); ok {
		return a.fail(lockResult{Status: "refused", Artifacts: []lock.Entry{}, Reasons: refused})
	}
	if err != nil {
		return err
	}
	text, err := f.Bytes()
	if err != nil {
		return err
	}
	path, result := lock.Path(tree.Manifest), lockResult{Status: "unchanged", Artifacts: orEmpty(f.Artifacts)}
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
