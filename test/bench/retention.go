package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/weirq/weir/client"
)

const (
	simulatedDayCount    = 365
	retainedDayCount     = 30
	packagesPerReport    = 200
	countPendingIndexing = "SELECT count(*) FROM weir.index_requests"
	// River deletes finished jobs by the real clock, which the simulation does not advance.
	selectSizeWithoutJobs = "SELECT weir.get_database_size() - pg_total_relation_size('weir.river_job')"
)

// measureRetention rescans every image once per simulated day. A day is one round of
// real work, and each prune's horizon is the end of the round retainedDayCount earlier.
func (b *bench) measureRetention() {
	d := b.newDB(benchConfig)
	defer d.drop()
	node := d.serve()
	defer node.stop()
	d.enqueue(generateDigests(0, b.images), fillBatch)

	var (
		dayEnds []time.Time
		sizes   []float64
	)
	for day := range simulatedDayCount {
		d.scanImages(day)
		if dayEnds = append(dayEnds, time.Now()); day >= retainedDayCount {
			must(d.client.Prune(d.ctx, client.PruneRequest{OlderThan: time.Since(dayEnds[day-retainedDayCount])}))
		}
		must(d.pool.Exec(d.ctx, "VACUUM (SKIP_LOCKED)")) // autovacuum would run many times in a real day
		sizes = append(sizes, float64(d.queryInt(selectSizeWithoutJobs))/(1<<20))
	}
	for _, day := range []int{1, 30, 90, 180, 270, 365} {
		printFigure(fmt.Sprintf("size on day %d, %d images, retention %d days", day, b.images, retainedDayCount), fmt.Sprintf("%.1f MiB", sizes[day-1]))
	}
	printFigure("results, reports and packages at the end", fmt.Sprint(
		d.queryInt("SELECT count(*) FROM weir.results"), d.queryInt("SELECT count(*) FROM weir.reports"), d.queryInt("SELECT count(*) FROM weir.packages")))
	printLimit("growth in the second half of the year", 100*(sizes[simulatedDayCount-1]/sizes[simulatedDayCount/2]-1), 10, "%")
}

// scanImages stores a new report for each image, and waits until all are indexed.
func (d *db) scanImages(day int) {
	must(d.client.Rescan(d.ctx, client.RescanRequest{}))
	check(d.client.Work(d.ctx, func(ctx context.Context, job *client.Job) (any, error) {
		_, err := job.WriteReport(ctx, strings.NewReader(generateSBOM(job.Target, day)))
		return nil, err
	}, client.WithConcurrency(16), client.Drain()))
	for d.queryInt(countPendingIndexing) > 0 {
		time.Sleep(10 * time.Millisecond)
	}
}

// generateSBOM returns a CycloneDX document in which a tenth of the packages have a new version each day.
func generateSBOM(target string, day int) string {
	components := make([]string, packagesPerReport)
	for index := range components {
		components[index] = fmt.Sprintf(`{"type":"library","name":"p%[1]d","version":"%[2]d","purl":"pkg:npm/p%[1]d@%[2]d"}`, index, (day+index)/10)
	}
	return fmt.Sprintf(`{"bomFormat":"CycloneDX","specVersion":"1.6","metadata":{"component":{"name":%q}},"components":[%s]}`,
		target, strings.Join(components, ","))
}
