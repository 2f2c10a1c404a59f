package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/cli/output"
)

func newRescanCommand(a *app) *cobra.Command {
	var (
		request   weirtype.RescanRequest
		olderThan string
	)
	cmd := &cobra.Command{
		Use:   "rescan [TARGET...]",
		Short: "Queue done, failed or deferred digests again",
		Long: `Queue done and failed digests again, and give a scanner that is new to the config its rows.
A TARGET is a repository, a digest with its repository, or an external source's target; with
none, every row that the flags match is selected.

Superseded digests and rows of retired queries are skipped by default, and cold rows always.
Earlier results stay, but are not reused. --status deferred makes deferred rows due now, with
all their attempts. --kind anchor resolves repositories again.`,
		Example: `  weir rescan --status failed
  weir rescan --status deferred --scanner syft
  weir rescan --scanner grype --older-than 7d --dry-run
  weir rescan --kind anchor nginx`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if request.Targets = args; cmd.Flags().Changed("older-than") {
				if request.OlderThan, err = config.ParseDuration(olderThan); err != nil {
					return usagef("--older-than: %w", err)
				}
			}
			if err := cmp.Or(request.Validate(), checkFiltersNotEmpty(cmd, "source", "query", "scanner", "status")); err != nil {
				return usageError{err}
			}
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			progress := output.NewProgress(a.err, "Rows checked", 0)
			request.Progress = progress.Update
			result, err := backend.Rescan(cmd.Context(), request)
			progress.Close()
			switch {
			case err != nil && result.Requeued > 0 && !request.DryRun:
				a.err.Linef("%s queued again before it stopped.", humanize.Count(result.Requeued, "row was", "rows were"))
				return err
			case err != nil:
				return err
			case a.json:
				return a.out.JSON(result)
			}
			a.printRescan(result, request.DryRun)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Source, "source", "", "only rows of the source with this `name`")
	flags.StringVar(&request.Query, "query", "", "only rows attributed to this exact `query`")
	flags.StringVar(&request.Scanner, "scanner", "", "only rows of the scanner with this `name`")
	flags.StringVar(&request.Status, "status", "", "only this `status`: done, failed or deferred (default: done and failed)")
	flags.StringVar(&request.Kind, "kind", weirtype.KindDigest, "the `kind` of row: digest or anchor")
	flags.StringVar(&olderThan, "older-than", "", "only rows whose last result is at least this `age`, such as 36h or 7d")
	flags.BoolVar(&request.IncludeSuperseded, "include-superseded", false, "include digests that no tag or pin refers to any more")
	flags.BoolVar(&request.IncludeRetired, "include-retired", false, "include rows whose query has left the config")
	flags.BoolVar(&request.DryRun, "dry-run", false, "count the rows and change nothing")
	return cmd
}

// checkFiltersNotEmpty rejects a filter flag that is set to "", so that an unset shell
// variable cannot widen the selection.
func checkFiltersNotEmpty(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s cannot be empty; omit it to select every row", name)
		}
	}
	return nil
}

func (a *app) printRescan(result weirtype.RescanResult, dryRun bool) {
	queued, added := "Queued", "Added"
	if dryRun {
		queued, added = "Would queue", "Would add"
	}
	a.out.Linef("%s %s again.", queued, humanize.Count(result.Requeued, "row", "rows"))
	if result.Backfilled > 0 {
		a.out.Linef("%s %s for a new scanner.", added, humanize.Count(result.Backfilled, "row", "rows"))
	}
	for _, reason := range slices.Sorted(maps.Keys(result.Skipped)) {
		hint := "--include-" + reason + " includes them"
		if reason == weirtype.StatusCold {
			hint = "only a reactivation releases them"
		}
		a.out.Linef("Skipped as %s: %s; %s.", reason, humanize.Count(result.Skipped[reason], "row", "rows"), hint)
	}
	if result.Requeued+result.Backfilled == 0 && len(result.Skipped) == 0 {
		a.err.Linef("No row matches. `weir targets` lists the rows, and `weir explain` shows a tag's digests.")
	}
}
