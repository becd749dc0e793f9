package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/larder-cache/larder/api"
	"github.com/larder-cache/larder/server"
)

// withClient calls use with a client: of --server, or else of a service that lives in this process for the call.
// A command checks its own input first, so that a slip opens no database.
func (a *app) withClient(ctx context.Context, use func(*api.Client) error) error {
	if a.server != "" {
		client, err := a.remoteClient()
		if err != nil {
			return err
		}
		return use(client)
	}
	if a.token != "" {
		// Most likely a pipeline has lost its LARDER_SERVER, and would fill a cache that is thrown away.
		return errors.New("a token is given but no server; set --server or LARDER_SERVER, or drop the token to work locally")
	}
	config, err := a.serviceConfig(slog.LevelError)
	if err != nil {
		return err
	}
	config.AllowNets = append(localNets(), config.AllowNets...)
	config.DiskCacheSize = -1 // It would not outlive the command.
	a.stderr.linef("No --server: working locally in %s", config.DataDir)
	return withService(ctx, config, func(s *server.Service) error { return use(s.Client()) })
}

// action makes the body of a command that needs nothing but a client and its arguments.
func (a *app) action(run func(context.Context, *api.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return a.withClient(cmd.Context(), func(c *api.Client) error { return run(cmd.Context(), c, args) })
	}
}

func (a *app) remoteClient() (*api.Client, error) {
	var ignored []string
	a.serviceFlags.VisitAll(func(f *pflag.Flag) {
		if f.Changed {
			ignored = append(ignored, "--"+f.Name)
		}
	})
	if len(ignored) > 0 {
		return nil, fmt.Errorf("%s would have no effect with --server or LARDER_SERVER: the service's flags belong to larder serve", strings.Join(ignored, ", "))
	}
	return api.NewClient(a.server, api.WithToken(a.token))
}

func withService(ctx context.Context, config server.Config, use func(*server.Service) error) error {
	service, err := server.Open(ctx, config)
	if err != nil {
		return err
	}
	err = use(service)
	if closeErr := service.Close(); err == nil {
		return closeErr
	}
	return err
}
