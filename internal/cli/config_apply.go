package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/cli/output"
	"github.com/weirq/weir/schema"
)

func newConfigApplyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply [--config] FILE",
		Short: "Publish a configuration to every node",
		Long: `Publish a configuration, migrating the database first. Running nodes apply it without a
restart. A query that the file no longer lists is retired: its repositories are no longer
resolved, and nothing is deleted. A relative token_file or ca_file is resolved from the file's
directory.

With --server, the file may not send a credential to a URL that does not already receive it, or
name a new file of the nodes. Apply such a change on the database.`,
	}
	file := addConfigFlag(cmd)
	cmd.Args = file.parseArgument
	dryRun := cmd.Flags().Bool("dry-run", false, "print the changes without publishing")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		if _, err := file.load(); err != nil { // reports an invalid file with its name, before connecting
			return err
		}
		text, directory, err := config.ReadFile(file.getPath())
		if err != nil {
			return err
		}
		if a.server.url == "" && !*dryRun {
			if err := a.migrateDatabase(ctx); err != nil {
				return err
			}
		}
		backend, err := a.openBackend(ctx)
		if err != nil {
			return err
		}
		change, err := backend.PublishConfig(ctx, weirtype.ConfigRequest{YAML: text, Directory: directory, DryRun: *dryRun})
		if err != nil {
			return err
		}
		if a.json {
			return a.out.JSON(change)
		}
		return a.printConfigChange(cmd, change, *dryRun)
	}
	return cmd
}

func (a *app) migrateDatabase(ctx context.Context) error {
	pool, err := a.connect(ctx)
	if err != nil {
		return err
	}
	defer pool.Close()
	return schema.Migrate(ctx, pool)
}

func (a *app) printConfigChange(cmd *cobra.Command, change weirtype.ConfigChange, dryRun bool) error {
	out := a.out
	switch {
	case !change.Changed:
		out.Linef("No change: this is version %d, which is in force.", change.Version)
	case dryRun:
		out.Linef("Dry run: nothing was published. The file makes these changes.")
	default:
		out.Linef("Published version %d.", change.Version)
	}
	printNames := func(label string, names []string) {
		if len(names) > 0 {
			out.Linef("%s: %s", label, strings.Join(names, ", "))
		}
	}
	printNames("Added sources", change.AddedSources)
	printNames("Changed sources", change.ChangedSources)
	printNames("Removed sources", change.RemovedSources)
	printNames("Added scanners", change.AddedScanners)
	printNames("Removed scanners", change.RemovedScanners)
	printNames("Changed settings", change.ChangedSettings)
	if len(change.Retired) == 0 {
		return nil
	}

	out.Linef("")
	queryCount := humanize.Count(len(change.Retired), "query", "queries")
	if !slices.ContainsFunc(change.Retired, func(r weirtype.RetiredQuery) bool { return r.Rows > 0 }) {
		out.Linef("It retires %s, with no rows.", queryCount)
		return nil
	}
	out.Linef("It retires %s:", queryCount)
	table := output.NewTable(out, "SOURCE", "QUERY", "ROWS", "WAITING")
	var withBacklog []string
	for _, r := range change.Retired {
		_ = table.Row(r.Source, r.Query, humanize.Number(r.Rows), humanize.Number(r.Waiting))
		if r.Waiting > 0 && !slices.Contains(change.RemovedSources, r.Source) {
			withBacklog = append(withBacklog, r.Source)
		}
	}
	if err := table.Flush(); err != nil || len(withBacklog) == 0 {
		return err
	}
	out.Linef("")
	out.Linef("Waiting repositories are not resolved, but waiting digests are still scanned. To plan a hold on both:")
	for _, source := range slices.Compact(withBacklog) {
		out.Linef("  %s", a.formatCommand(cmd, "policy plan --source %s --out hold.plan", source))
	}
	return nil
}
