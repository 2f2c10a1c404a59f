package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/humanize"
)

func newPruneCommand(a *app) *cobra.Command {
	var (
		request   weirtype.PruneRequest
		olderThan string
	)
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Delete old results, reports and history",
		Long: `Delete the results, reports, index entries, and tag and pin history that were replaced longer
ago than --older-than. Each row's latest result and report, the inputs of chained scans and
the audit trail are kept. It runs in small batches beside other work, and can be interrupted.
Afterwards --as-of rejects earlier times.`,
		Example: `  weir prune --older-than 400d --dry-run
  weir prune --older-than 400d`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if cmd.Flags().Changed("older-than") {
				if request.OlderThan, err = config.ParseDuration(olderThan); err != nil {
					return usagef("--older-than: %w", err)
				}
				request.OlderThan = max(request.OlderThan, time.Microsecond) // 0 would select the config's retention
			}
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			result, err := backend.Prune(cmd.Context(), request)
			if err != nil {
				return err
			}
			if a.json {
				return a.out.JSON(result)
			}
			a.printPrune(result)
			return nil
		},
	}
	cmd.Flags().StringVar(&olderThan, "older-than", "", "minimum `age`, such as 400d (default: the config's retention)")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "count and delete nothing")
	return cmd
}

func (a *app) printPrune(result weirtype.PruneResult) {
	verb := "Deleted"
	if result.DryRun {
		verb = "Would delete"
	}
	a.out.Linef("%s %s, %s (%s), %s and %s from before %s.", verb,
		humanize.Count(result.Results, "result", "results"), humanize.Count(result.Reports, "report", "reports"), humanize.Bytes(result.ReportBytes),
		humanize.Count(result.Tags, "tag record", "tag records"), humanize.Count(result.Pins, "ended pin", "ended pins"), humanize.Time(result.Horizon))
	if result.IndexEntries > 0 {
		a.out.Linef("Deleted %s.", humanize.Count(result.IndexEntries, "unused index entry", "unused index entries"))
	}
}
