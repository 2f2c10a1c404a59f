package cli

import (
	"github.com/spf13/cobra"

	"github.com/weirq/weir/internal/base/config"
)

func newConfigInitCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "init",
		Short:   "Print the shipped configuration, to start your own from",
		Example: "  weir config init > weir.yaml",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if a.json {
				return a.out.JSON(map[string]string{"yaml": string(config.Shipped())})
			}
			_, err := a.out.Write(config.Shipped())
			return err
		},
	}
}
