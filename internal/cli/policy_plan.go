package cli

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/cli/atomicfile"
	"github.com/weirq/weir/internal/cli/output"
)

func newPolicyPlanCommand(a *app) *cobra.Command {
	var (
		request weirtype.PlanRequest
		file    string
	)
	cmd := &cobra.Command{
		Use:   "plan (--source NAME [--platform P] | --reactivate HASH [--query Q]) --out FILE",
		Short: "Write a manifest of the rows to hold or reactivate",
		Long: `With --source, select the pending and deferred rows whose exact query has left the config.
With --reactivate, select the rows that an applied hold made cold. Either way nothing
changes, and the manifest names no target. The file is replaced even if no row is selected.`,
		Example: `  weir policy plan --source dockerhub --out hold.plan
  weir policy plan --reactivate HASH --query redis --out back.plan`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := cmp.Or(request.Validate(), checkFiltersNotEmpty(cmd, "query", "platform")); err != nil {
				return usageError{err}
			}
			if file == "" || file == stdinName {
				return usagef("--out needs the name of a file")
			}
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			progress := output.NewProgress(a.err, "Rows read", 0)
			request.Progress = progress.Update
			var summary weirtype.PlanSummary
			err = atomicfile.Write(file, func(w io.Writer) (err error) {
				defer progress.Close()
				summary, err = backend.Plan(cmd.Context(), w, request)
				return err
			})
			if err != nil {
				return err
			}
			return a.printSummary(cmd, summary, file)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Source, "source", "", "plan a hold for the source with this `name`")
	flags.StringVar(&request.Platform, "platform", "", "only its rows of this `platform`")
	flags.StringVar(&request.Reactivate, "reactivate", "", "plan the reversal of the hold with this `hash`")
	flags.StringVar(&request.Query, "query", "", "only its rows of this exact `query`")
	flags.StringVar(&file, "out", "", "write the manifest to this `file`")
	_ = cmd.MarkFlagRequired("out")
	return cmd
}
