package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
)

func newPassesCommand(a *app) *cobra.Command {
	var filter weirtype.PassFilter
	cmd := &cobra.Command{
		Use:   "passes",
		Short: "List discovery passes, oldest first",
		Long: `List the passes that discovery has made over each query. An ordinary pass stops once it
meets known repositories; a deep one reads every page.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := filter.Check(); err != nil {
				return usageError{err}
			}
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			return printList(a, backend.ListPasses(cmd.Context(), filter), "No passes to show. `weir status` says when the next is due.",
				[]string{"STARTED", "TOOK", "SOURCE", "QUERY", "KIND", "OUTCOME", "PAGES", "NEW", "CAUSE"}, formatPass)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&filter.Source, "source", "", "only passes of the source with this `name`")
	flags.StringVar(&filter.Query, "query", "", "only passes over this exact `query`")
	flags.StringVar(&filter.Outcome, "outcome", "", "only this `outcome`: running, completed, completed_with_retries or failed")
	return cmd
}

func formatPass(p weirtype.Pass) []string {
	var duration string
	if p.FinishedAt != nil {
		duration = p.FinishedAt.Sub(p.StartedAt).Round(10 * time.Millisecond).String()
	}
	return []string{humanize.Time(p.StartedAt), duration, p.Source, p.Query, p.Kind, p.Outcome, humanize.Number(p.Pages), humanize.Number(p.New), weirtype.FormatCause(p.Category, p.HTTPStatus)}
}
