package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/internal/base/config"
)

const envConfig = "WEIR_CONFIG"

func newConfigCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "config", Short: "Write, check, publish and show the configuration"}
	cmd.AddCommand(newConfigInitCommand(a), newConfigCheckCommand(a), newConfigApplyCommand(a), newConfigShowCommand(a))
	return cmd
}

// configFlag is the --config flag.
type configFlag struct{ value string }

func addConfigFlag(cmd *cobra.Command) *configFlag {
	f := new(configFlag)
	cmd.Flags().StringVar(&f.value, "config", "", "configuration `file` ($"+envConfig+")")
	return f
}

func (f *configFlag) getPath() string { return cmp.Or(f.value, os.Getenv(envConfig)) }

func (f *configFlag) load() (*config.Config, error) {
	if f.getPath() == "" {
		return nil, usagef("name a file with --config")
	}
	return config.Load(f.getPath())
}

// parseArgument lets the file be named without the flag.
func (f *configFlag) parseArgument(_ *cobra.Command, args []string) error {
	if len(args) > 1 || len(args) == 1 && f.value != "" {
		return usagef("name one file")
	}
	if len(args) == 1 {
		f.value = args[0]
	}
	return nil
}
