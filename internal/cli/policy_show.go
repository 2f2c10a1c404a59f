package cli

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/holdmanifest"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/cli/output"
)

func newPolicyShowCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "show FILE",
		Short: "Review a manifest",
		Long:  `Check that a manifest is intact, and print its counts and its hash. It needs no database.`,
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := a.openManifest(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			summary, err := holdmanifest.Summarize(in)
			if err != nil {
				return err
			}
			return a.printSummary(cmd, summary, args[0])
		},
	}
}

func (a *app) printSummary(cmd *cobra.Command, s weirtype.PlanSummary, file string) error {
	if a.json {
		return a.out.JSON(s)
	}
	rows := humanize.Count(s.Entries, "row", "rows")
	kept := "whose query is still configured"
	if s.Action == weirtype.ActionHold {
		a.out.Linef("Plan: hold %s of source %s, platform %s.", rows, s.Source, s.Platform)
	} else {
		a.out.Linef("Plan: reactivate %s of source %s, platform %s.", rows, s.Source, s.Platform)
		a.out.Linef("It reverses hold %s.", s.Reverses)
		kept = "of other queries on hold"
	}

	// A write error stays in a.out, and is reported on exit.
	if len(s.Groups) > 0 {
		a.out.Linef("")
		table := output.NewTable(a.out, "QUERY", "KIND", "PRIOR STATUS", "ROWS")
		for _, g := range s.Groups {
			_ = table.Row(g.Query, g.Kind, g.Status, humanize.Number(g.Rows))
		}
		_ = table.Flush()
	}
	if len(s.Skipped) > 0 {
		a.out.Linef("")
		table := output.NewTable(a.out, "SKIPPED", "ROWS", "WHY")
		for _, reason := range slices.Sorted(maps.Keys(s.Skipped)) {
			_ = table.Row(reason, humanize.Number(s.Skipped[reason]), weirtype.DescribeHoldReason(reason))
		}
		_ = table.Flush()
	}
	a.out.Linef("")
	if s.Kept > 0 {
		a.out.Linef("It leaves %s %s.", humanize.Count(s.Kept, "row", "rows"), kept)
	}
	a.out.Linef("Hash: %s", s.Hash)
	if s.Entries == 0 {
		a.out.Linef("There is nothing to apply.")
		return nil
	}
	a.out.Linef("")
	a.out.Linef("To apply exactly this plan:")
	a.out.Linef("  %s", a.formatCommand(cmd, "source pause %s", humanize.QuoteArgument(s.Source)))
	a.out.Linef("  %s", a.formatCommand(cmd, `policy apply %s --hash %s --reason "..."`, humanize.QuoteArgument(file), s.Hash))
	return nil
}
