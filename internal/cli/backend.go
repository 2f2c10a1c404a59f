package cli

import (
	"context"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/internal/apiclient"
	"github.com/weirq/weir/internal/base/blob/s3blob"
	"github.com/weirq/weir/internal/service"
)

// serverFlags make a command use a server's HTTP API instead of the database.
type serverFlags struct {
	url, caFile string
	allowHTTP   bool
}

// acceptsServer reports whether cmd can run through a server. The others ignore WEIR_SERVER.
func acceptsServer(cmd *cobra.Command) bool {
	localCommands := []string{"weir serve", "weir demo", "weir migrate", "weir backup", "weir restore", "weir config init", "weir config check"}
	return !slices.Contains(localCommands, cmd.CommandPath())
}

// checkServerFlag rejects a --server that cmd cannot use, or that contradicts another flag.
func (a *app) checkServerFlag(cmd *cobra.Command) error {
	switch isSet := cmd.Flags().Changed; {
	case !isSet("server") || a.server.url == "":
		return nil
	case !acceptsServer(cmd):
		return usagef("`%s` cannot run through a server; remove --server", cmd.CommandPath())
	case isSet("database-url"), isSet("data-dir"):
		return usagef("--server cannot be combined with --database-url or --data-dir")
	}
	return nil
}

// openBackend returns the server that --server names, or else the service on the
// database. It is closed when the command ends.
func (a *app) openBackend(ctx context.Context) (service.Backend, error) {
	if a.server.url != "" {
		return a.server.dial() // its connections end with the process
	}
	pool, err := a.openPool(ctx)
	if err != nil {
		return nil, err
	}
	backend := service.New(pool, service.Options{Direct: true, OpenS3: s3blob.Open})
	a.atExit(backend.Close)
	return backend, nil
}

func (f serverFlags) dial() (service.Backend, error) {
	token := os.Getenv(envToken)
	if token == "" {
		return nil, usagef("--server or WEIR_SERVER needs a token in %s; `weir token create --role ROLE` creates one", envToken)
	}
	backend, err := apiclient.New(f.url, token, apiclient.Options{CAFile: f.caFile, AllowPlainHTTP: f.allowHTTP})
	if err != nil {
		return nil, usagef("--server: %w", err)
	}
	return backend, nil
}
