package cli

import (
	"io"

	"github.com/spf13/cobra"
)

func newConfigShowCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "show",
		Short: "Print the published configuration, including every default",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			published, err := backend.GetConfig(cmd.Context())
			if err != nil {
				return err
			}
			if a.json {
				return a.out.JSON(published)
			}
			a.out.Linef("# Version %d", published.Version)
			_, err = io.WriteString(a.out, published.YAML)
			return err
		},
	}
}
