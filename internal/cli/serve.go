package cli

import (
	"errors"
	"log/slog"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/larder-cache/larder/server"
)

// heapFloor is allocated and never touched. An idle service has so small a heap that Go would otherwise collect
// several times in one batch, for a quarter of its time. Unlike a higher GOGC, it adds no more to a large heap.
const heapFloor = 16 << 20

func (a *app) serveCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the service",
		Long: `Serve runs the service until SIGINT or SIGTERM, then shuts down gracefully.

It listens beyond loopback only with --admin-token or once a token exists, and downloads from a private
or loopback address only if --allow-net covers it.`,
		Args:              operands(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("server") || cmd.Flags().Changed("token") || a.json {
				return errors.New("serve takes no --server, --token or --json; see --listen, --admin-token and --log-format")
			}
			config, err := a.serviceConfig(slog.LevelInfo)
			if err != nil {
				return err
			}
			defer runtime.KeepAlive(make([]byte, heapFloor))
			ctx := cmd.Context()
			return withService(ctx, config, func(s *server.Service) error {
				listener, err := s.Listen(ctx, address)
				if err != nil {
					return err
				}
				return s.Serve(ctx, listener)
			})
		},
	}
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:8256", "`ADDRESS` to listen on")
	cmd.Flags().StringVar(&a.config.MetricsAddress, "metrics-listen", "", "`ADDRESS` on which to serve /metrics with no token (default: none)")
	allowEnvironment(cmd.Flags())
	return cmd
}
