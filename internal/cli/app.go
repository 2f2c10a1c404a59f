package cli

import (
	"cmp"
	"io"
	"log/slog"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/internal/cli/output"
)

const (
	envDatabaseURL = "WEIR_DATABASE_URL"
	envServer      = "WEIR_SERVER"
	envToken       = "WEIR_TOKEN"
	envDataDir     = "WEIR_DATA_DIR"
	envJSON        = "WEIR_JSON"
	envLogLevel    = "WEIR_LOG_LEVEL"
	envLogFormat   = "WEIR_LOG_FORMAT"
)

// app is what every command shares: the streams, the global flags and the logger.
type app struct {
	version string

	in io.Reader
	// out receives results. err receives logs, progress and hints.
	out, err *output.Printer
	log      *slog.Logger

	// These hold the flag's value or, if it is unset, its environment variable.
	databaseURL string
	dataDir     string
	server      serverFlags
	json        bool
	logLevel    string
	logFormat   string

	// started is set once the command line has been accepted.
	started bool
	closers []func()
}

func newApp(stdio Stdio) *app {
	return &app{in: stdio.In, out: output.NewPrinter(stdio.Out), err: output.NewPrinter(stdio.Err)}
}

// addGlobalFlags does not use environment variables as flag defaults, because help prints defaults.
func (a *app) addGlobalFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&a.databaseURL, "database-url", "", "PostgreSQL `URL`; without one, Weir uses its private database ($"+envDatabaseURL+")")
	flags.StringVar(&a.dataDir, "data-dir", "", "`directory` of the private database ($"+envDataDir+")")
	flags.StringVar(&a.server.url, "server", "", "use the server at this `URL`, with the token in $"+envToken+", instead of the database ($"+envServer+")")
	flags.StringVar(&a.server.caFile, "server-ca", "", "PEM `file` of the authority that signed the server's certificate")
	flags.BoolVar(&a.server.allowHTTP, "allow-http", false, "send the token unencrypted to a server on another machine")
	flags.BoolVar(&a.json, "json", false, "print JSON, one object per line ($"+envJSON+")")
	flags.StringVar(&a.logLevel, "log-level", "info", "log `level`: debug, info, warn or error ($"+envLogLevel+")")
	flags.StringVar(&a.logFormat, "log-format", "text", "log `format`: text or json ($"+envLogFormat+")")
}

// start runs before every command.
func (a *app) start(cmd *cobra.Command, _ []string) (err error) {
	// Cobra checks these after this hook, when the error would no longer be a usage error.
	if err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
		return err
	}
	if err := a.readEnvironment(cmd); err != nil {
		return err
	}
	if err := a.checkServerFlag(cmd); err != nil {
		return err
	}
	if a.log, err = newLogger(a.err, a.logLevel, a.logFormat); err != nil {
		return err
	}
	a.started = true
	return nil
}

// readEnvironment sets each unset flag from its environment variable, and leaves Flag.Changed false.
func (a *app) readEnvironment(cmd *cobra.Command) error {
	flags := cmd.Flags()
	variables := map[string]string{"data-dir": envDataDir, "json": envJSON, "log-level": envLogLevel, "log-format": envLogFormat}
	if !flags.Changed("data-dir") { // --data-dir takes precedence over WEIR_DATABASE_URL
		variables["database-url"] = envDatabaseURL
	}
	if !flags.Changed("data-dir") && !flags.Changed("database-url") && acceptsServer(cmd) {
		variables["server"] = envServer
	}
	for name, variable := range variables {
		if value := os.Getenv(variable); value != "" && !flags.Changed(name) {
			if err := flags.Lookup(name).Value.Set(value); err != nil {
				return usagef("%s cannot be %q", variable, value)
			}
		}
	}
	return nil
}

// atExit runs f when the command has ended, last registered first.
func (a *app) atExit(f func()) { a.closers = append(a.closers, f) }

func (a *app) close() {
	for _, v := range slices.Backward(a.closers) {
		v()
	}
}
