package cli

import (
	"github.com/spf13/cobra"

	"github.com/weirq/weir/schema"
)

func newMigrateCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "migrate",
		Short: "Create or upgrade Weir's tables",
		Long: `Create or upgrade Weir's tables, all of which are in the PostgreSQL schema "weir".
"weir serve" and "weir config apply" do this too. It is safe to repeat, and to run
from several machines concurrently.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			pool, err := a.connect(cmd.Context())
			if err != nil {
				return err
			}
			if err := schema.Migrate(cmd.Context(), pool); err != nil {
				return err
			}
			if a.json {
				return a.out.JSON(map[string]int{"schema_version": schema.Version})
			}
			a.out.Linef("The database is at schema version %d.", schema.Version)
			return nil
		},
	}
}
