package cli

import (
	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
)

func newPassCommand(a *app) *cobra.Command {
	var deep bool
	cmd := &cobra.Command{
		Use:   "pass SOURCE QUERY",
		Short: "Request one pass over a query, outside the rotation",
		Long: `Request one pass over a configured query. A running "weir serve" starts it as soon as the
source has no other pass in progress, and the rotation's cursor stays where it is.`,
		Example: "  weir pass dockerhub nginx --deep",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return usagef("name a source and one of its queries; quote a query that has spaces")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			source, query := args[0], args[1]
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			if err := backend.RequestPass(cmd.Context(), weirtype.PassRequest{Source: source, Query: query, Deep: deep}); err != nil {
				return err
			}
			if a.json {
				return a.out.JSON(struct {
					Deep   bool   `json:"deep"`
					Query  string `json:"query"`
					Source string `json:"source"`
				}{deep, query, source})
			}
			a.out.Linef("Asked for a pass. To follow it: %s", a.formatCommand(cmd, "passes --source %s --query %s", humanize.QuoteArgument(source), humanize.QuoteArgument(query)))
			return nil
		},
	}
	cmd.Flags().BoolVar(&deep, "deep", false, "read every page, without stopping at known repositories")
	return cmd
}
