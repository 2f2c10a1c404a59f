package cli

import (
	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/csvexport"
	"github.com/weirq/weir/internal/service"
)

func newPackagesCommand(a *app) *cobra.Command {
	var filter weirtype.PackageFilter
	printer := indexPrinter[weirtype.Package]{
		noun: "packages", newCSVWriter: csvexport.NewPackageWriter,
		headers: []string{"IMAGE", "PLATFORM", "PACKAGE", "VERSION", "TYPE"},
		listCells: func(p weirtype.Package) []string {
			return []string{formatImageName(p.Image), p.ImagePlatform, p.Name, p.Version, p.Type}
		},
	}
	cmd := &cobra.Command{
		Use:   "packages NAME",
		Short: "List the current images that contain a package",
		Long: `Search each scanner's latest report of every current image. NAME is a name, a glob or a purl, in
any letter case; a purl may omit its version. Versions are matched by glob and never compared.

Standard error says how many images have no indexed report, and so were not searched.`,
		Example: `  weir packages openssl --version '3.0.*'
  weir packages 'log4j*' --repository 'payments/**'
  weir packages pkg:npm/left-pad --csv > left-pad.csv`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			filter.Name = args[0]
			return printer.print(a, cmd, func(backend service.Backend, page weirtype.IndexPageRequest) (weirtype.IndexPage[weirtype.Package], error) {
				return backend.GetPackagePage(cmd.Context(), filter, page)
			})
		},
	}
	cmd.Flags().StringVar(&filter.Version, "version", "", "only versions that match this `glob`, which may omit an epoch or a leading v")
	printer.addFlags(cmd, &filter.ImageFilter)
	return cmd
}
