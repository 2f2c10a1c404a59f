package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/cli/demo"
	"github.com/weirq/weir/internal/node"
	"github.com/weirq/weir/internal/server"
)

func newDemoCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch Weir work, against a fake Docker Hub",
		Long: `Run the real service against a fake Docker Hub on loopback, with two chained sample scanners
whose reports and advisories are fictional. It needs no account and no network.

The demo keeps a database of its own, in a directory beside the real one. It ignores
WEIR_DATABASE_URL, WEIR_DATA_DIR and your Docker Hub credentials. --data-dir or --database-url
puts it elsewhere, but never in a database that holds a real configuration.`,
		Args: cobra.NoArgs,
	}
	address := addListenFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		ctx, isFlagSet := cmd.Context(), cmd.Flags().Changed
		opts := node.Options{Version: a.version, Log: a.log}
		switch {
		case isFlagSet("database-url") && a.databaseURL != "":
			opts.DatabaseURL = a.databaseURL
		case isFlagSet("data-dir") && a.dataDir != "":
			opts.DataDir, err = filepath.Abs(a.dataDir)
		default:
			opts.DataDir, err = demo.GetDefaultDirectory()
		}
		if err != nil {
			return err
		}
		if !isFlagSet("log-level") && os.Getenv(envLogLevel) == "" {
			opts.Log, _ = newLogger(a.err, slog.LevelWarn.String(), a.logFormat) // the format has been checked
		}

		opts.Listener, err = server.Listen(ctx, *address)
		if errors.Is(err, syscall.EADDRINUSE) && !isFlagSet("listen") {
			address.Listen = "127.0.0.1:0"
			opts.Listener, err = server.Listen(ctx, *address)
		}
		if err != nil {
			return err
		}
		a.err.Linef("Starting the demo...")
		return demo.Run(ctx, opts, demo.Callbacks{
			Ready:    func(ctx context.Context, s *node.Node) error { return a.printDemoInstructions(ctx, s, opts.DataDir) },
			Progress: a.printDemoProgress,
		})
	}
	return cmd
}

func (a *app) printDemoInstructions(ctx context.Context, s *node.Node, dataDir string) error {
	if a.json {
		return a.out.JSON(map[string]string{"url": s.URL, "data_dir": dataDir})
	}
	databaseFlag := "--database-url URL" // the URL may hold a password
	if dataDir != "" {
		databaseFlag = "--data-dir " + humanize.QuoteArgument(dataDir)
	}
	weir := humanize.QuoteArgument(os.Args[0]) + " " + databaseFlag

	a.out.Linef("")
	a.out.Linef("Weir is running against a fake Docker Hub, at %s. Ctrl-C stops it.", s.URL)
	a.out.Linef("")
	if !a.showLoginLink(ctx, s) {
		a.out.Linef("To log in to the dashboard:")
		a.out.Linef("  %s login-link", weir)
	}
	a.out.Linef("")
	a.out.Linef("In another terminal, try:")
	a.out.Linef("  %s status", weir)
	a.out.Linef("  %s coverage", weir)
	a.out.Linef("  %s findings --id CVE-2099-0001", weir)
	a.out.Linef("  %s packages openssl --version '3.0.*'", weir)
	a.out.Linef("  %s enqueue caddy", weir)
	a.out.Linef("")
	a.out.Linef("%d repositories were found by %q, a query since retired. To put them on hold:", demo.StaleRows, demo.StaleQuery)
	a.out.Linef("  %s source pause %s", weir, demo.Source)
	a.out.Linef("  %s policy plan --source %s --out hold.plan", weir, demo.Source)
	a.out.Linef("")
	return a.out.Err()
}

func (a *app) printDemoProgress(p demo.Progress) {
	if a.json {
		_ = a.out.JSON(p)
		return
	}
	latest := ""
	if repository, _, ok := strings.Cut(strings.TrimPrefix(p.Latest, "docker.io/"), "@"); ok {
		latest = " (latest: " + repository + ")"
	}
	a.out.Linef("found %s, resolved %s, scanned %s of %s%s", humanize.Count(p.Found, "repository", "repositories"),
		humanize.Number(p.Resolved), humanize.Number(p.Scanned), humanize.Count(p.Images, "image", "images"), latest)
}
