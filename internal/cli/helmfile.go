package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/internal/gitops"
	"github.com/larder-cache/larder/internal/helmhome"
)

func (a *app) helmfileCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "helmfile ARGS…",
		Short: "Run helmfile with its charts coming from the cache",
		Long: `Helmfile revalidates the index of each repository in the tree once, and then runs the
real helmfile with ARGS. The tree and your helm home stay as they are, and lock files keep
the origins' URLs. Repositories that cannot go through the cache are listed, and used directly.

Larder's flags stand before the word helmfile. The exit status is helmfile's.`,
		Example:            "  larder helmfile deps\n  larder --server https://larder.example helmfile -e production sync",
		DisableFlagParsing: true,
		PersistentPreRunE:  func(*cobra.Command, []string) error { return nil }, // The environment is read after the flags.
		RunE: func(cmd *cobra.Command, args []string) error {
			args, err := takeGlobalFlags(cmd.Root().PersistentFlags(), args)
			if err != nil {
				return usageError(cmd, err)
			}
			call, err := parseHelmfileCall(args)
			if err != nil {
				return usageError(cmd, err)
			}
			if call.command == "" && (call.help || len(args) == 0) {
				return cmd.Help()
			}
			return a.helmfile(cmd.Context(), call)
		},
	}
}

func (a *app) helmfile(ctx context.Context, call helmfileCall) error {
	if _, err := exec.LookPath("helmfile"); err != nil {
		return errors.New("helmfile is not on PATH; this command runs the real one")
	}
	if !call.needsCharts() {
		return a.runHelmfile(ctx, call.args, nil)
	}
	path := cmp.Or(call.file, gitops.DefaultHelmfile("."))
	if path == "" {
		return errors.New("there is no helmfile.yaml, helmfile.yaml.gotmpl or helmfile.d here; name one with --file")
	}
	tree, err := gitops.ReadHelmfile(ctx, path, gitops.Options{HelmfileFlags: call.stateFlags, RemoteHelmfiles: true})
	if err != nil {
		return err
	}
	home, err := helmhome.New(ctx, call.helm)
	if err != nil {
		return err
	}
	defer func() { _ = home.Remove() }() // What is left lies in the system's temporary folder.
	return a.withClient(ctx, func(c *api.Client) error {
		relay, err := startRelay(ctx, c)
		if err != nil {
			return err
		}
		defer func() {
			for _, failure := range relay.close() {
				a.stderr.linef("larder: %s", failure)
			}
		}()
		if err := a.route(ctx, relay, home, tree, call); err != nil {
			return err
		}
		return a.runHelmfile(ctx, call.routedArgs(), home.Env())
	})
}

// runHelmfile gives helmfile the terminal and the signals, and returns its [exitStatus] unless that is 0.
func (a *app) runHelmfile(ctx context.Context, args, env []string) error {
	cmd := exec.CommandContext(ctx, "helmfile", args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, a.stdout.w, a.stderr.w
	cmd.Env = append(os.Environ(), env...)

	// A signal must no longer cancel ctx: helmfile decides when to stop, and may want charts until then.
	passed := []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
	signals := make(chan os.Signal, len(passed))
	signal.Reset(passed...)
	signal.Notify(signals, passed...)
	defer close(signals)
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("run helmfile: %w", err)
	}
	go func() {
		for s := range signals {
			_ = cmd.Process.Signal(s) // It has ended, or this is Windows, whose console has told it already.
		}
	}()

	err := cmd.Wait()
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exitStatus(128 + int(status.Signal())) // as a shell reports it
	}
	return exitStatus(exit.ExitCode())
}
