package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/schema"
)

// resolveVersion returns the linked version or, if that is empty, the module version.
func resolveVersion(version string) string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func newVersionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print Weir's version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if a.json {
				return a.out.JSON(struct {
					Go            string `json:"go"`
					SchemaVersion int    `json:"schema_version"`
					Version       string `json:"version"`
				}{runtime.Version(), schema.Version, a.version})
			}
			a.out.Linef("weir %s (schema %d, %s, %s/%s)", a.version, schema.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return nil
		},
	}
}
