package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/csvexport"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/cli/output"
	"github.com/weirq/weir/internal/service"
)

// maxShownTagCount bounds the tags in a table cell.
const maxShownTagCount = 3

// itemWriter writes items as a table, JSON or CSV.
type itemWriter[Item any] interface {
	Add(Item) error
	Flush() error
}

// newItemWriter returns the writer of standard output that --csv and --json select.
func newItemWriter[Item any](
	a *app, cmd *cobra.Command, asCSV bool, newCSVWriter func(io.Writer) *csvexport.Writer[Item], headers []string, listCells func(Item) []string,
) (itemWriter[Item], error) {
	switch {
	case !asCSV:
		return output.NewList(a.out, a.json, headers, listCells), nil
	case a.json && cmd.Flags().Changed("json"):
		return nil, usagef("choose one of --csv and --json")
	}
	return newCSVWriter(a.out), nil
}

// indexPrinter prints a search of packages or findings.
type indexPrinter[Item any] struct {
	// noun is "packages" or "findings".
	noun         string
	headers      []string
	listCells    func(Item) []string
	newCSVWriter func(io.Writer) *csvexport.Writer[Item]
	asCSV        bool
}

func (p *indexPrinter[Item]) addFlags(cmd *cobra.Command, filter *weirtype.ImageFilter) {
	flags := cmd.Flags()
	flags.StringVar(&filter.Repository, "repository", "", "only repositories that match this `pattern`, in which only ** matches a slash")
	flags.StringVar(&filter.Source, "source", "", "only the source with this `name`")
	flags.StringVar(&filter.Scanner, "scanner", "", "only reports of the scanner with this `name`")
	flags.BoolVar(&filter.Deployed, "deployed", false, "only the images that run in a cluster")
	flags.StringVar(&filter.Cluster, "cluster", "", "only the images that run in the cluster with this `name`")
	flags.BoolVar(&p.asCSV, "csv", false, "print CSV")
}

// print writes every page to standard output, and then the gaps to standard error.
func (p *indexPrinter[Item]) print(a *app, cmd *cobra.Command, getPage func(service.Backend, weirtype.IndexPageRequest) (weirtype.IndexPage[Item], error)) error {
	writer, err := newItemWriter(a, cmd, p.asCSV, p.newCSVWriter, p.headers, p.listCells)
	if err != nil {
		return err
	}
	backend, err := a.openBackend(cmd.Context())
	if err != nil {
		return err
	}
	var gaps *weirtype.IndexGaps
	itemCount := 0
	for item, err := range weirtype.IterateIndexPages(func(request weirtype.IndexPageRequest) (weirtype.IndexPage[Item], error) {
		page, err := getPage(backend, request)
		gaps = cmp.Or(gaps, page.Gaps)
		return page, err
	}) {
		if err == nil {
			itemCount++
			err = writer.Add(item)
		}
		if err != nil {
			if itemCount > 0 {
				_ = writer.Flush() // so that the output ends on a whole line
			}
			return err
		}
	}
	if err := writer.Flush(); err != nil {
		return err
	}
	printIndexGaps(a.err, *cmp.Or(gaps, &weirtype.IndexGaps{}), p.noun, itemCount)
	return nil
}

func printIndexGaps(out *output.Printer, gaps weirtype.IndexGaps, noun string, itemCount int) {
	out.Linef("%s; %s no indexed report of %s.", humanize.Count(itemCount, "match", "matches"), humanize.Count(gaps.UnindexedImages, "image has", "images have"), noun)
	if gaps.FailedImages > 0 {
		out.Linef("%s a malformed or damaged report.", humanize.Count(gaps.FailedImages, "image has", "images have"))
	}
	for _, image := range gaps.Examples {
		out.Linef("  %s", describeIndexState(image, noun))
	}
}

// describeIndexState says why an image's reports may lack packages or findings.
func describeIndexState(image weirtype.ImageSummary, noun string) string {
	var states []string
	for _, report := range image.Reports {
		switch {
		case report.State == weirtype.IndexStatePending:
			states = append(states, report.Scanner+": not indexed yet (weir serve indexes reports)")
		case report.State != weirtype.IndexStateIndexed:
			states = append(states, fmt.Sprintf("%s: not indexed (%s): %s", report.Scanner, report.State, report.Cause))
		case noun == "packages" && !report.ListsPackages, noun == "findings" && !report.ListsFindings:
			states = append(states, fmt.Sprintf("%s: its %s report does not list %s", report.Scanner, report.Format, noun))
		}
	}
	if len(image.Reports) == 0 {
		states = []string{"no report"}
	}
	name := strings.TrimSpace(formatImageName(image.Image) + " " + image.ImagePlatform)
	return name + ": " + cmp.Or(strings.Join(states, "; "), "indexed")
}

// formatImageName returns the repository with its tags or, without any, the target.
func formatImageName(image weirtype.Image) string {
	switch tags := image.Tags; {
	case len(tags) == 0:
		return image.Target
	case len(tags) > maxShownTagCount:
		return fmt.Sprintf("%s:%s,+%d", image.Repository, strings.Join(tags[:maxShownTagCount], ","), len(tags)-maxShownTagCount)
	default:
		return image.Repository + ":" + strings.Join(tags, ",")
	}
}
