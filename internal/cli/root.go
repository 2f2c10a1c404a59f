// Package cli implements the weir command, one file per subcommand.
package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"
)

// Stdio holds a run's standard streams.
type Stdio struct {
	In       io.Reader
	Out, Err io.Writer
}

// Run runs the command that args name and returns its exit status.
func Run(ctx context.Context, version string, args []string, stdio Stdio) int {
	a := newApp(stdio)
	a.version = resolveVersion(version)
	defer a.close()
	root := newRoot(a)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	return a.exit(ctx, cmd, err)
}

func newRoot(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "weir",
		Short: "Find container images and hand them to scanners",
		Long: `Weir finds container repositories, resolves them to digests and leases each digest
to your scanners, on one PostgreSQL.

Try "weir demo" first. Then run "weir serve", and "weir work" beside it.`,
		Version:           a.version,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: a.start,
	}
	root.SetIn(a.in)
	root.SetOut(a.out)
	root.SetErr(a.err)
	a.addGlobalFlags(root)

	addGroup(root, "Run:", newDemoCommand(a), newServeCommand(a), newWorkCommand(a))
	addGroup(root, "Inspect:",
		newStatusCommand(a),
		newTargetsCommand(a),
		newCoverageCommand(a),
		newExplainCommand(a),
		newPackagesCommand(a),
		newFindingsCommand(a),
		newDiffCommand(a),
		newReportCommand(a),
		newPassesCommand(a),
		newRetriesCommand(a),
		newDoctorCommand(a),
	)
	addGroup(root, "Control:",
		newEnqueueCommand(a), newGateCommand(a),
		newUnpinCommand(a),
		newPassCommand(a),
		newRescanCommand(a),
		newSourceCommand(a),
		newWorkloadsCommand(a),
		newPolicyCommand(a),
	)
	addGroup(root, "Set up:", newConfigCommand(a), newMigrateCommand(a), newTokenCommand(a), newLoginLinkCommand(a), newNotificationsCommand(a))
	addGroup(root, "Maintain:", newBackupCommand(a), newRestoreCommand(a), newPruneCommand(a))
	root.AddCommand(newVersionCommand(a))
	addCompletionCommand(root)
	requireSubcommands(root)
	requireHelpTopic(root)
	return root
}

// addGroup adds commands that the help lists under one title.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}
