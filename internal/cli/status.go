package cli

import "github.com/spf13/cobra"

func newStatusCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show each source's counts, cursor, retries and problems",
		Long: `Show what each source is doing. Anchors are repositories and tags to resolve; digests are
images to scan. The backlog is what is pending or deferred: cold rows are on hold, and are
counted separately. Missing credentials are those that the running "weir serve" lacks, not this shell.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			status, err := backend.GetStatus(cmd.Context())
			if err != nil {
				return err
			}
			if a.json {
				return a.out.JSON(status)
			}
			return statusPrinter{a.out, status}.print()
		},
	}
}
