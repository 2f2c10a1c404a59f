package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/queries"
)

// listRowIDs returns the queue rows of the scanned images whose reports the gate reads.
// Of a scanner that is included only as an input, the gate needs just a fresh scan.
func (g *gate) listRowIDs(images []image) (ids []int64) {
	for _, i := range images {
		if i.Result == weirtype.GatePassed && (len(g.request.Scanners) == 0 || slices.Contains(g.request.Scanners, i.Scanner)) {
			ids = append(ids, i.rowID)
		}
	}
	return ids
}

// checkReports makes scanned images wait for indexing, and fails those whose reports cannot be read.
func (g *gate) checkReports(ctx context.Context, db *queries.Queries, images []image) error {
	rows, err := db.ListGateReports(ctx, g.listRowIDs(images))
	if err != nil {
		return err
	}
	reports := map[int64]queries.ListGateReportsRow{}
	for _, row := range rows {
		reports[row.TargetID] = row
	}
	// mayHaveFindings holds the targets with a findings report, or with a line that is not final.
	mayHaveFindings := map[string]bool{}
	for index := range images {
		i := &images[index]
		switch report, found := reports[i.rowID]; {
		case !found, report.State == "indexed", report.State == "unsupported" && g.request.FailOn == "":
		case report.State == "pending":
			i.setResult(weirtype.GateWaiting, weirtype.GateReasonNotIndexed, "its report waits for a node (`weir serve`) to index it")
		case report.State == "unsupported":
			i.setResult(weirtype.GateFailed, weirtype.GateReasonNotIndexed, "its report has no supported format and may hold findings; select the other scanners with --scanner")
		default:
			i.setResult(weirtype.GateFailed, weirtype.GateReasonNotIndexed, fmt.Sprintf("its report is %s: %s", report.State, report.Cause))
		}
		mayHaveFindings[i.target] = mayHaveFindings[i.target] || reports[i.rowID].ListsFindings || i.Result != weirtype.GatePassed
	}
	for index, i := range images {
		if g.request.FailOn != "" && !mayHaveFindings[i.target] {
			images[index].setResult(weirtype.GateFailed, weirtype.GateReasonNoFindingsReport,
				"--fail-on needs an indexed findings report, such as Grype's or Trivy's JSON, and no selected scanner stored one")
		}
	}
	return nil
}

// checkFindings returns the findings that fail the gate, and fails their images.
func (g *gate) checkFindings(ctx context.Context, db *queries.Queries, images []image) ([]weirtype.Finding, error) {
	severity, err := weirtype.ParseSeverity(string(g.request.FailOn))
	if err != nil {
		return nil, err
	}
	rows, err := db.ListGateFindings(ctx, g.listRowIDs(images), int32(severity.Rank()), g.request.Fixable) //nolint:gosec // 0 to 5
	if err != nil {
		return nil, err
	}
	// Several references can share an image.
	subjects := map[int64]weirtype.Finding{}
	for _, i := range images {
		tags := append([]string{}, subjects[i.rowID].Tags...)
		if i.Tag != "" {
			tags = append(tags, i.Tag)
		}
		subjects[i.rowID] = weirtype.Finding{
			Repository: cmp.Or(i.Repository, i.target), Tags: tags, Digest: i.Digest, ImagePlatform: i.ImagePlatform, Source: i.Source, Target: i.target, Scanner: i.Scanner,
		}
	}
	findings, countByRow := make([]weirtype.Finding, len(rows)), map[int64]int{}
	for index, row := range rows {
		countByRow[row.TargetID]++
		findings[index] = weirtype.Finding{
			Image: subjects[row.TargetID].Image, Scanner: subjects[row.TargetID].Scanner, ID: row.Advisory, Aliases: row.Aliases,
			Severity: weirtype.ListSeverities()[row.Severity], Package: row.Package, Version: row.Version, Type: row.Type, PURL: row.Purl,
			FixedVersion: row.FixedVersion, FirstSeenAt: row.FirstSeenAt.UTC(),
		}
	}
	for index, i := range images {
		if count := countByRow[i.rowID]; count > 0 {
			images[index].setResult(weirtype.GateFailed, weirtype.GateReasonFindings, fmt.Sprintf("%s of severity %s or higher", humanize.Count(count, "finding", "findings"), severity))
		}
	}
	return findings, nil
}
