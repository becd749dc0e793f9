package cli

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/internal/gitops"
)

// treeFlags say how a path is read.
type treeFlags struct {
	gitops.Options

	environment string
}

func (f *treeFlags) register(a *app, cmd *cobra.Command) {
	cmd.Flags().Var(nonEmpty(&f.Set, "NAME"), "set", "the set, instead of the manifest's; on a Fleet tree, the prefix of each team's")
	cmd.Flags().Var(choice(&f.Format, gitops.Formats()...), "format", "how to read PATH (default: told from what is there)")
	completeFlag(cmd, "set", a.completeSets)
	completeFlag(cmd, "format", cobra.FixedCompletions(gitops.Formats(), cobra.ShellCompDirectiveNoFileComp))
}

// registerEnvironment is for the commands that can read a helmfile tree.
func (f *treeFlags) registerEnvironment(cmd *cobra.Command) {
	cmd.Flags().VarP(nonEmpty(&f.environment, "NAME"), "environment", "e", "the environment to render a templated helmfile tree for")
}

func (f *treeFlags) read(path string) (*gitops.Tree, error) {
	if f.environment == "" {
		return gitops.Read(path, f.Options)
	}
	f.HelmfileFlags = []string{"--environment=" + f.environment}
	tree, err := gitops.Read(path, f.Options)
	if err == nil && tree.Format != gitops.Helmfile {
		return nil, fmt.Errorf("--environment goes with a helmfile tree, and the format of %s is %s; to name a set, use --set", path, tree.Format)
	}
	return tree, err
}

// ensureFlags are those of the commands that ensure a tree.
type ensureFlags struct {
	treeFlags

	dryRun, verifyURLs, allowStale bool
}

func (f *ensureFlags) register(a *app, cmd *cobra.Command) {
	f.treeFlags.register(a, cmd)
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "fetch and verify, but move no set")
	cmd.Flags().BoolVar(&f.verifyURLs, "verify-urls", f.verifyURLs, "download a held artifact until its URL has once been seen to serve its hash")
	cmd.Flags().BoolVar(&f.allowStale, "allow-stale", false, "when an unpinned URL fails, take the bytes that it last served")
}

func (f *ensureFlags) read(path string) (*gitops.Tree, error) {
	tree, err := f.treeFlags.read(path)
	if err != nil {
		return nil, err
	}
	for i := range tree.Batches {
		req := &tree.Batches[i].Request
		req.DryRun, req.VerifyURLs, req.AllowStale = f.dryRun, f.verifyURLs, f.allowStale
	}
	return tree, nil
}

// pathOperand returns a command's optional PATH, and keeps it for [app.onPath].
func (a *app) pathOperand(args []string) string {
	a.pathRead = cmp.Or(append(args, ".")...)
	return a.pathRead
}

// onPath returns a command, for a person to paste, that reads the same PATH as this one.
func (a *app) onPath(command string) string {
	if filepath.Clean(a.pathRead) == "." {
		return command
	}
	return command + " " + shellWord(a.pathRead)
}
