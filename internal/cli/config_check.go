package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/cli/output"
)

func newConfigCheckCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [--config] FILE",
		Short: "Validate a configuration file; no database is needed",
	}
	file := addConfigFlag(cmd)
	cmd.Args = file.parseArgument
	cmd.RunE = func(*cobra.Command, []string) error {
		cfg, err := file.load()
		if err != nil {
			return err
		}
		for _, name := range cfg.SourceNames() {
			if source := cfg.Sources[name]; len(source.Queries) == 0 && source.Driver != config.DriverExternal {
				a.err.Linef("Warning: the source %s lists no queries, so it gets only what is enqueued by hand.", name)
			}
		}
		if a.json {
			return a.out.JSON(struct {
				Scanners []string `json:"scanners"`
				Sources  []string `json:"sources"`
				Valid    bool     `json:"valid"`
			}{cfg.Scanners, cfg.SourceNames(), true})
		}
		a.out.Linef("%s is valid. Scanners: %s.", file.getPath(), strings.Join(cfg.Scanners, ", "))
		table := output.NewTable(a.out, "SOURCE", "DRIVER", "ENABLED", "QUERIES", "URL")
		for _, name := range cfg.SourceNames() {
			source, enabled := cfg.Sources[name], "no"
			if cfg.Enabled(name) {
				enabled = "yes"
			}
			_ = table.Row(name, source.Driver, enabled, humanize.Number(len(source.Queries)), source.URL)
		}
		return table.Flush()
	}
	return cmd
}
