package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/cli/output"
)

func newPolicyLogCommand(a *app) *cobra.Command {
	var source string
	cmd := &cobra.Command{
		Use:   "log [HASH]",
		Short: "List the holds and reactivations that were applied",
		Long: `List the audit trail, oldest first. COLD counts the rows of a hold that have not been reactivated.
With HASH, show that manifest's rows by query, and its reactivations.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && source != "" {
				return usagef("give either HASH or --source")
			}
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			if len(args) > 0 {
				detail, err := backend.GetPolicyDetail(cmd.Context(), args[0])
				if err != nil {
					return err
				}
				return a.printPolicyDetail(detail)
			}
			emptyMessage := "No manifest has been applied."
			if source != "" {
				emptyMessage = "No manifest has been applied to this source."
			}
			return printList(a, backend.ListPolicyRecords(cmd.Context(), source), emptyMessage, getPolicyHeaders(), formatPolicyRecord)
		},
	}
	cmd.Flags().StringVar(&source, "source", "", "only those of the source with this `name`")
	return cmd
}

func getPolicyHeaders() []string {
	return []string{"APPLIED", "ACTION", "SOURCE", "QUERIES", "ROWS", "COLD", "HASH", "BY", "REASON"}
}

func formatPolicyRecord(r weirtype.PolicyRecord) []string {
	const maxQueries = 3
	queries := strings.Join(r.Queries[:min(len(r.Queries), maxQueries)], ", ")
	if r.QueryCount > maxQueries {
		queries += " and " + humanize.Number(r.QueryCount-maxQueries) + " more"
	}
	return []string{
		humanize.Time(r.AppliedAt), string(r.Action), r.Source, queries, humanize.Number(r.Entries), formatColdCount(r.Action, r.Cold), r.Hash, r.Actor, r.Reason,
	}
}

func formatColdCount(action weirtype.PolicyAction, count int64) string {
	if action != weirtype.ActionHold {
		return ""
	}
	return humanize.Number(count)
}

func (a *app) printPolicyDetail(detail weirtype.PolicyDetail) error {
	if a.json {
		return a.out.JSON(detail)
	}
	// A write error stays in a.out, and Flush returns it.
	records := output.NewTable(a.out, getPolicyHeaders()...)
	for _, record := range append([]weirtype.PolicyRecord{detail.PolicyRecord}, detail.Reactivations...) {
		_ = records.Row(formatPolicyRecord(record)...)
	}
	_ = records.Flush()
	if detail.Reverses != nil {
		a.out.Linef("It reverses hold %s.", *detail.Reverses)
	}
	a.out.Linef("")
	groups := output.NewTable(a.out, "QUERY", "KIND", "PRIOR STATUS", "ROWS", "COLD")
	for _, g := range detail.Groups {
		_ = groups.Row(g.Query, g.Kind, g.Status, humanize.Number(g.Rows), formatColdCount(detail.Action, g.Cold))
	}
	return groups.Flush()
}
