package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/internal/base/postgres/backup"
	"github.com/weirq/weir/internal/base/postgres/embedded"
	"github.com/weirq/weir/schema"
)

func newRestoreCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Load a backup into a database that has no data",
		Long: `Load a file from "weir backup" in one transaction, and migrate it if an older release wrote
it. The database must have no targets, no API tokens and no running node. The private database
is created if it does not exist. A backup contains SQL: restore only files that you trust.`,
		Example: `  weir restore weir.dump
  weir restore --database-url postgres://weir@db.example.com/app weir.dump`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			file, err := backup.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			if a.databaseURL == "" {
				if a.databaseURL, err = a.startPrivateDatabase(ctx, embedded.Options{}); err != nil {
					return err
				}
			}
			if err := file.Restore(ctx, a.databaseURL); err != nil {
				return err
			}
			pool, err := a.connect(ctx)
			if err == nil {
				err = schema.Migrate(ctx, pool)
			}
			if err != nil {
				return fmt.Errorf("the backup is restored but not migrated, which `weir serve` retries: %w", err)
			}
			if a.json {
				return a.out.JSON(map[string]int{"schema_version": schema.Version})
			}
			a.out.Linef("Restored %s. The database is at schema version %d.", args[0], schema.Version)
			return nil
		},
	}
}
