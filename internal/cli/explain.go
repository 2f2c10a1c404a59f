package cli

import (
	"github.com/spf13/cobra"
)

func newExplainCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "explain TARGET",
		Short: "Show a target's history, and why it is or is not being scanned",
		Long: `Show who found TARGET, which tags point or pointed at it, every attempt and hold, and what
happens next. TARGET is a repository, a tag, an index or image digest with or without its
repository, an external source's target, or a row's id. The host, the namespace and the end of a
digest are optional where only one target matches. The exit status is 1 if TARGET is unknown.`,
		Example: `  weir explain nginx:1.27
  weir explain registry.example.com/payments/api --json | jq .tags`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			explanation, err := backend.Explain(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if a.json {
				err = a.out.JSON(explanation)
			} else {
				err = printExplanation(a.out, explanation)
			}
			if err == nil && !explanation.Found {
				return errReported
			}
			return err
		},
	}
}
