package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/internal/node"
	"github.com/weirq/weir/internal/server"
)

func newServeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run discovery, resolving, the API and the dashboard",
		Long: `Run a node: migrate the database, publish the configuration, find and resolve repositories,
and serve HTTP. With no database URL it runs a private PostgreSQL in the data directory, which
the other commands then use. Any number of nodes can share one database URL.

Without --config the published configuration stays in force or, if there is none, the shipped
one is published. Scans are run by "weir work".`,
		Example: `  DOCKERHUB_USERNAME=me DOCKERHUB_TOKEN=... weir serve
  weir serve --config weir.yaml --database-url postgres://weir@db.example.com/weir`,
		Args: cobra.NoArgs,
	}
	file := addConfigFlag(cmd)
	address := addListenFlags(cmd)
	pollOnly := cmd.Flags().Bool("poll-only", false, "poll for jobs instead of using LISTEN; automatic behind PgBouncer")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		opts := node.Options{DatabaseURL: a.databaseURL, PollOnly: *pollOnly, Version: a.version, Log: a.log}
		if file.getPath() != "" {
			if opts.Config, err = file.load(); err != nil {
				return err
			}
		}
		if opts.DatabaseURL == "" {
			if opts.DataDir, err = a.getDataDirectory(); err != nil {
				return err
			}
		}
		if opts.Listener, err = server.Listen(cmd.Context(), *address); err != nil {
			return err
		}
		opts.OnReady = func(ctx context.Context, s *node.Node) error {
			if !a.showLoginLink(ctx, s) {
				a.log.Info("to log in to the dashboard, run `weir login-link`")
			}
			return nil
		}
		return node.Run(cmd.Context(), opts)
	}
	return cmd
}
