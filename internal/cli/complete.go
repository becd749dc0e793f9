package cli

import (
	"context"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
)

// completionPatience is how long a press of Tab may hold up the shell.
const completionPatience = 3 * time.Second

// completeSets offers the names of sets. It prints nothing, and creates no data folder.
func (a *app) completeSets(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	a.stderr = printer{w: io.Discard}
	if applyEnvironment(cmd.Flags()) != nil || a.server == "" && !a.hasDataDir() {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
	defer cancel()
	var names []string
	_ = a.withClient(ctx, func(c *api.Client) error { // A shell has nowhere to show an error.
		sets, err := collect(c.Sets(ctx, prefix))
		for _, set := range sets {
			names = append(names, printable(set.Name))
		}
		return err
	})
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) hasDataDir() bool {
	config, err := a.serviceConfig(slog.LevelError)
	if err == nil {
		_, err = os.Stat(config.DataDir)
	}
	return err == nil
}

// firstArgument completes a command's first argument, and no other.
func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, prefix)
	}
}

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err) // The command has no such flag.
	}
}
