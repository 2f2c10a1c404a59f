package cli

import (
	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
)

func newRetriesCommand(a *app) *cobra.Command {
	var filter weirtype.RetryFilter
	cmd := &cobra.Command{
		Use:   "retries",
		Short: "List the pages that discovery has yet to fetch again",
		Long: `List the open retry work: pages that a pass expected and could not get. They are tried until
they succeed. Work is held while its query, or that query's search settings, is not configured.
Scans that wait for a retry are in "weir targets --status deferred".`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := filter.Check(); err != nil {
				return usageError{err}
			}
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			return printList(a, backend.ListRetries(cmd.Context(), filter), "No retry work to show.",
				[]string{"SOURCE", "QUERY", "PASS", "PAGES", "STATUS", "ATTEMPTS", "DUE", "CAUSE"}, formatRetry)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&filter.Source, "source", "", "only work of the source with this `name`")
	flags.StringVar(&filter.Query, "query", "", "only work for this exact `query`")
	flags.StringVar(&filter.Status, "status", "", "only this `status`: pending, leased or held")
	return cmd
}

func formatRetry(r weirtype.PageRetry) []string {
	nextAttempt := r.DescribeBlock()
	if r.NextAttemptAt != nil {
		nextAttempt = humanize.Time(*r.NextAttemptAt)
	}
	return []string{r.Source, r.Query, r.PassKind, r.FormatPages(), r.Status, humanize.Number(r.Attempts), nextAttempt, weirtype.FormatCause(r.Category, r.HTTPStatus)}
}
