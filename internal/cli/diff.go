package cli

import (
	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/csvexport"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/cli/output"
)

func newDiffCommand(a *app) *cobra.Command {
	var (
		request weirtype.DiffRequest
		asCSV   bool
	)
	cmd := &cobra.Command{
		Use:   "diff REF REF",
		Short: "List the packages and findings added and removed between two images",
		Long: `Compare two tags or digests, once for each platform that both have, using the scanners that have
an indexed report of both. An upgrade removes one package and adds another. A finding that both
versions of a package have is no change.

The exit status is 1 if neither packages nor findings could be compared for some platform.`,
		Example: `  weir diff registry.example.com/team/app:1.3 registry.example.com/team/app:1.4
  weir diff team/app:1.3 team/app:1.4 --image-platform linux/arm64 --json`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			request.From, request.To = args[0], args[1]
			writer, err := newItemWriter(a, cmd, asCSV, csvexport.NewDiffWriter, []string{"CHANGE", "KIND", "PLATFORM", "PACKAGE", "VERSION", "ID", "SEVERITY", "SCANNER"},
				func(c weirtype.DiffChange) []string {
					return []string{c.Change, c.Kind, c.ImagePlatform, c.Package, c.Version, c.ID, string(c.Severity), c.Scanner}
				})
			if err != nil {
				return err
			}
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			diffs, err := backend.DiffImages(cmd.Context(), request)
			if err != nil {
				return err
			}
			return printDiffs(a.err, writer, diffs)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&request.ImagePlatform, "image-platform", "", "only this `platform`, such as linux/amd64")
	flags.StringVar(&request.Source, "source", "", "only the source with this `name`")
	flags.StringVar(&request.Scanner, "scanner", "", "only reports of the scanner with this `name`")
	flags.BoolVar(&asCSV, "csv", false, "print CSV")
	return cmd
}

func printDiffs(stderr *output.Printer, writer itemWriter[weirtype.DiffChange], diffs []weirtype.ImageDiff) (result error) {
	changeCount := 0
	for _, diff := range diffs {
		changeCount += len(diff.Changes)
		for _, change := range diff.Changes {
			if err := writer.Add(change); err != nil {
				return err
			}
		}
	}
	if err := writer.Flush(); err != nil {
		return err
	}
	for _, diff := range diffs {
		if !diff.PackagesCompared {
			printSkippedComparison(stderr, diff, "packages")
		}
		if !diff.FindingsCompared {
			printSkippedComparison(stderr, diff, "findings")
		}
		if !diff.PackagesCompared && !diff.FindingsCompared {
			result = errReported
		}
	}
	if result == nil {
		stderr.Linef("%s.", humanize.Count(changeCount, "change", "changes"))
	}
	return result
}

func printSkippedComparison(stderr *output.Printer, diff weirtype.ImageDiff, noun string) {
	stderr.Linef("The %s were not compared: no scanner has an indexed report of them for both images.", noun)
	stderr.Linef("  %s", describeIndexState(diff.From, noun))
	stderr.Linef("  %s", describeIndexState(diff.To, noun))
}
