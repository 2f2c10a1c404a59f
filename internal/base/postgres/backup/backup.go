// Package backup dumps and restores the schema "weir" with pg_dump, pg_restore and psql.
// Connection settings reach them in the environment, never on the command line.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/weirq/weir/schema"
)

// Write writes a consistent dump of the database at url to output, in pg_dump's custom
// format. The database may be in use, and at any schema version.
func Write(ctx context.Context, url string, output io.Writer) error {
	client, err := openClient(ctx, url, "pg_dump")
	if err != nil {
		return err
	}
	if !client.hasTables {
		return errors.New("the database has none of Weir's tables, so there is nothing to back up")
	}
	if err := client.runProgram(ctx, nil, output, "pg_dump", "--no-password", "--format=custom", "--schema="+schema.Name); err != nil {
		return fmt.Errorf("back up the database: %w", err)
	}
	return nil
}
