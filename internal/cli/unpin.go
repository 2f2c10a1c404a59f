package cli

import (
	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
)

func newUnpinCommand(a *app) *cobra.Command {
	var request weirtype.UnpinRequest
	cmd := &cobra.Command{
		Use:   "unpin [flags] REF...",
		Short: "Let a digest that was enqueued by hand be superseded",
		Long: `End the pins that "weir enqueue" created. A digest then leaves coverage and rescans unless
a tag or another pin refers to it. Its rows and results are kept.`,
		Example: `  weir unpin registry.example.com/vendor/db@sha256:…`,
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, references []string) error {
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			request.Targets = references
			result, err := backend.Unpin(cmd.Context(), request)
			if err != nil {
				return err
			}
			for _, target := range result.NotPinned {
				a.err.Linef("Warning: %s is not pinned by weir enqueue.", target)
			}
			if a.json {
				return a.out.JSON(result)
			}
			a.out.Linef("%s unpinned.", humanize.Count(int64(len(result.Unpinned)), "digest", "digests"))
			return nil
		},
	}
	cmd.Flags().StringVar(&request.Source, "source", "", "`name` of the source (default: every source)")
	return cmd
}
