package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
)

func newTargetsCommand(a *app) *cobra.Command {
	var filter weirtype.TargetFilter
	cmd := &cobra.Command{
		Use:   "targets [TARGET]",
		Short: "List the repositories and digests in the queue",
		Long: `List every matching row, oldest first. An anchor is a repository or tag to
resolve. A digest is an image to scan, and has one row per scanner. TARGET is an exact
target, or a repository with all its digests.`,
		Example: `  weir targets --kind digest --status failed
  weir targets --source dockerhub --query nginx --json | jq -r .target`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				filter.Target = args[0]
			}
			if err := filter.Validate(); err != nil {
				return usageError{err}
			}
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			emptyMessage := "No targets match. Queries are compared exactly."
			if filter == (weirtype.TargetFilter{}) {
				emptyMessage = "There are no targets yet. `weir serve` finds them, and `weir enqueue` adds your own."
			}
			return printList(a, backend.ListTargets(cmd.Context(), filter), emptyMessage,
				[]string{"ID", "SOURCE", "KIND", "SCANNER", "STATUS", "ATTEMPTS", "QUERY", "TARGET", "REPORT"}, formatTarget)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&filter.Source, "source", "", "only rows of the source with this `name`")
	flags.StringVar(&filter.Kind, "kind", "", "only this `kind`: anchor or digest")
	flags.StringVar(&filter.Status, "status", "", "only this `status`: "+strings.Join(weirtype.ListStatuses(), ", ")+", or backlog for pending and deferred")
	flags.StringVar(&filter.Owner, "owner", "", "only rows leased to the worker with this `name`")
	flags.StringVar(&filter.Query, "query", "", "only rows attributed to this exact `query`")
	flags.StringVar(&filter.Scanner, "scanner", "", "only rows of the scanner with this `name`")
	_ = cmd.RegisterFlagCompletionFunc("kind", cobra.FixedCompletions([]string{weirtype.KindAnchor, weirtype.KindDigest}, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("status", cobra.FixedCompletions(weirtype.ListStatuses(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func formatTarget(t weirtype.Target) []string {
	var query string
	if t.Query != nil {
		query = *t.Query
	}
	return []string{strconv.FormatInt(t.ID, 10), t.Source, t.Kind, t.Scanner, t.Status, strconv.Itoa(int(t.Attempts)), query, t.Target, fmt.Sprintf("%.12s", t.ReportSHA256)}
}
