package cli

import (
	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/csvexport"
	"github.com/weirq/weir/internal/service"
)

func newFindingsCommand(a *app) *cobra.Command {
	var (
		filter   weirtype.FindingFilter
		severity string
	)
	printer := indexPrinter[weirtype.Finding]{
		noun: "findings", newCSVWriter: csvexport.NewFindingWriter,
		headers: []string{"IMAGE", "PLATFORM", "SEVERITY", "ID", "PACKAGE", "VERSION", "FIXED IN", "SCANNER"},
		listCells: func(f weirtype.Finding) []string {
			return []string{formatImageName(f.Image), f.ImagePlatform, string(f.Severity), f.ID, f.Package, f.Version, f.FixedVersion, f.Scanner}
		},
	}
	cmd := &cobra.Command{
		Use:   "findings [REF]",
		Short: "List the vulnerabilities and other findings in current images",
		Long: `Search each scanner's latest report of every current image, or of REF: a repository, a tag, a
digest or an external source's target.

Standard error says how many images have no indexed report, and so were not searched. Findings do
not change the exit status.`,
		Example: `  weir findings --severity high --fixable
  weir findings --id CVE-2021-44228
  weir findings registry.example.com/team/app:1.4 --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) == 1 {
				if filter.Reference = args[0]; filter.Reference == "" || filter.Repository != "" {
					return usagef("REF cannot be empty or combined with --repository")
				}
			}
			if cmd.Flags().Changed("severity") {
				if filter.Severity, err = weirtype.ParseSeverity(severity); err != nil {
					return usageError{err}
				}
			}
			return printer.print(a, cmd, func(backend service.Backend, page weirtype.IndexPageRequest) (weirtype.IndexPage[weirtype.Finding], error) {
				return backend.GetFindingPage(cmd.Context(), filter, page)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&filter.ID, "id", "", "only the advisory with this `id` or alias")
	flags.StringVar(&severity, "severity", "", "the minimum `severity`: unknown, negligible, low, medium, high or critical")
	flags.BoolVar(&filter.Fixable, "fixable", false, "only findings with a fixed version")
	printer.addFlags(cmd, &filter.ImageFilter)
	return cmd
}
