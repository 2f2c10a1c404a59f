package web

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/weirq/weir/client/weirtype"
)

// scannerSummary is one configured scanner's work in all sources.
type scannerSummary struct {
	Scanner string
	Counts  weirtype.Counts
	// Both list sources with due digests that are not being scanned: StalledSources
	// have a live worker, and UnservedSources have none.
	StalledSources, UnservedSources []string
}

func summarizeScanners(status weirtype.Status, stalled []weirtype.StalledBacklog) []scannerSummary {
	return weirtype.ConvertEach(status.Scanners, func(name string) scannerSummary {
		summary := scannerSummary{Scanner: name}
		for _, source := range status.Sources {
			summary.Counts = summary.Counts.Plus(source.Scanners[name])
		}
		for _, backlog := range stalled {
			switch {
			case backlog.Scanner != name:
			case backlog.HasWorker:
				summary.StalledSources = append(summary.StalledSources, backlog.Source)
			default:
				summary.UnservedSources = append(summary.UnservedSources, backlog.Source)
			}
		}
		return summary
	})
}

func (d *dashboard) showScanners(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	status, statusErr := d.service.GetStatus(ctx)
	workers, workersErr := d.service.GetWorkerStatus(ctx)
	coverageSummary, coverageErr := d.service.GetCachedCoverageSummary(ctx)
	leases, leasesErr := d.service.GetTargetPage(ctx, weirtype.TargetFilter{Kind: weirtype.KindDigest, Status: weirtype.StatusLeased}, weirtype.PageRequest{Limit: pageSize})
	if err := cmp.Or(statusErr, workersErr, coverageErr, leasesErr); err != nil {
		return err
	}
	// An expired lease stays in the table until a node or a claim settles it.
	leases.Items = slices.DeleteFunc(leases.Items, func(row weirtype.Target) bool { return !row.LeaseExpiresAt.After(status.Now) })
	return d.render(w, r, page{template: "scanners", Title: "Scanners", Section: "/scanners", Now: status.Now, Data: struct {
		Scanners   []scannerSummary
		Workers    paged[weirtype.Worker]
		IsPartial  bool
		Coverage   coverageView
		InProgress weirtype.Page[weirtype.Target]
	}{summarizeScanners(status, workers.Stalled), slicePage(r, workers.Workers), workers.IsPartial, coverageView{coverageSummary}, leases}})
}
