package cli

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/base/postgres/backup"
	"github.com/weirq/weir/internal/base/postgres/embedded"
	"github.com/weirq/weir/internal/cli/atomicfile"
)

func newBackupCommand(a *app) *cobra.Command {
	var outputPath string
	cmd := &cobra.Command{
		Use:   "backup --out FILE",
		Short: "Write the whole database to a file",
		Long: `Write a consistent copy of the database with pg_dump. Nodes may be running or stopped.
The file is readable only by its owner, and is replaced only when the copy is complete.
Reports in S3 and provider credentials are not included.`,
		Example: `  weir backup --out weir.dump`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if outputPath == "" || outputPath == "-" {
				return usagef("--out must name a file")
			}
			url, err := a.getBackupURL(cmd.Context())
			if err != nil {
				return err
			}
			err = atomicfile.WritePrivate(outputPath, func(file io.Writer) error { return backup.Write(cmd.Context(), url, file) })
			if err != nil {
				return err
			}
			info, err := os.Stat(outputPath)
			if err != nil {
				return err
			}
			if a.json {
				return a.out.JSON(struct {
					Path string `json:"path"`
					Size int64  `json:"size"`
				}{outputPath, info.Size()})
			}
			a.out.Linef("Wrote %s (%s).", outputPath, humanize.Bytes(info.Size()))
			return nil
		},
	}
	cmd.Flags().StringVar(&outputPath, "out", "", "`file` to write")
	_ = cmd.MarkFlagRequired("out")
	return cmd
}

// getBackupURL returns the database's URL, and starts the private database if it is stopped.
func (a *app) getBackupURL(ctx context.Context) (string, error) {
	url, err := a.getDatabaseURL()
	if errors.Is(err, embedded.ErrNotRunning) {
		return a.startPrivateDatabase(ctx, embedded.Options{RequireExisting: true})
	}
	return url, err
}
