// Package cli is the larder command: flags, messages, progress and exit statuses.
// It reaches the service only through the api client, and imports server only to start one.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/internal/version"
)

// app is what the commands of one run share.
type app struct {
	settings
	stdout, stderr printer
	pathRead       string          // the PATH that the command reads, for advice that names it
	said           map[string]bool // the complaints made so far
}

// Main runs the command that the process's arguments name, and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	return Run(ctx, os.Args[1:], os.Stdout, os.Stderr)
}

// Run runs the command that args name, and returns its exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: printer{w: stdout}, stderr: printer{w: stderr}, said: map[string]bool{}}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(ctx)
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if err == nil && a.stdout.err != nil {
		err = fmt.Errorf("write the output: %w", a.stdout.err)
	}
	return a.exit(err)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "larder",
		Short: "A content-addressed artifact cache for GitOps",
		Long: `Larder downloads each artifact that a pipeline names once, keeps it under its sha256,
and serves it whatever becomes of its URL.

With --server, a command uses that service. Without, it works on the local data folder.
Each flag below but --json can also be set in the environment: --admin-token is LARDER_ADMIN_TOKEN.

Exit status: 0 done; 1 an artifact failed, no versions fit, or damage or a difference was found; 2 could not run.`,
		Version:           version.String(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return applyEnvironment(cmd.Flags()) },
	}
	root.SetVersionTemplate("larder {{.Version}}\n")
	root.SetFlagErrorFunc(usageError)
	a.register(root.PersistentFlags())
	a.focusHelp(root)
	root.AddCommand(
		a.checkCommand(),
		a.diffCommand(),
		a.ensureCommand(),
		a.exportCommand(),
		a.gcCommand(),
		a.helmfileCommand(),
		a.importCommand(),
		a.lockCommand(),
		a.pinCommand(),
		a.planCommand(),
		a.renderCommand(),
		a.repoCommand(),
		a.rewriteCommand(),
		a.rmCommand(),
		a.getCommand(),
		a.pullCommand(),
		a.putCommand(),
		a.serveCommand(),
		a.setsCommand(),
		a.statusCommand(),
		a.tokenCommand(),
		a.whyCommand(),
	)
	return root
}
