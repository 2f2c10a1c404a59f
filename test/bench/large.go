package main

import (
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/queries"
)

const smallQueueRowCount = 100_000

// measureLargeQueue compares a queue of b.queueRowCount rows with one of 100,000. In both, 45% of the
// rows are done, 45% cold, and 10% wait in a second source.
func (b *bench) measureLargeQueue() {
	small, large := b.newLargeQueue(smallQueueRowCount), b.newLargeQueue(b.queueRowCount)
	defer small.drop()
	defer large.drop()
	size := fmt.Sprintf("at %d rows", b.queueRowCount)

	reads := b.measureAlternately(small.measureReadTimes, large.measureReadTimes)
	for i, read := range large.listReads(node{}) {
		printTime(read.name+" "+size, reads[1][i], reads[0][i], 1.5, "100,000 rows")
	}

	must(large.client.Pause(b.ctx, "backlog"))
	next := 0
	admitAndDrain := func(d *db) []float64 {
		targets := generateDigests(next, b.targets)
		next += b.targets
		must(d.pool.Exec(d.ctx, "CHECKPOINT"))
		admitted := measureRate(len(targets), func() { d.enqueue(targets, admitBatch) })
		must(d.pool.Exec(d.ctx, "CHECKPOINT"))
		return []float64{admitted, d.measureDrainRate(d.client, len(targets), 2000)}
	}
	m := b.measureAlternately(
		func() []float64 {
			d := b.newDB(benchConfig)
			defer d.drop()
			return admitAndDrain(d)
		},
		func() []float64 { return admitAndDrain(large.db) },
	)
	printRate("drain "+size, m[1][1], m[0][1], 0.7, "empty ledger")
	printRate("admit new "+size, m[1][0], m[0][0], 0.7, "empty ledger")
}

type largeQueue struct {
	*db
	// sample is a target that `weir work` has scanned.
	sample string
}

// newLargeQueue builds a queue through the client and the CLI. Each class of row is
// spread over the whole range of names, and admitted in name order to save time.
func (b *bench) newLargeQueue(rows int) largeQueue {
	fmt.Fprintf(os.Stderr, "building a ledger of %d rows\n", rows)
	l := largeQueue{db: b.newDB(benchConfig)}
	from := 1 << 40 // disjoint from the measured targets
	fill := func(n int, opts client.EnqueueOptions) []string {
		targets := generateDigests(from, n)
		from += n
		slices.Sort(targets)
		for chunk := range slices.Chunk(targets, fillBatch) {
			must(l.client.Enqueue(b.ctx, chunk, opts))
		}
		return targets
	}
	publish := func(text string) { must(configstore.Publish(b.ctx, l.pool, must(config.Parse([]byte(text))))) }

	share := rows * 45 / 100
	l.sample = fill(1, client.EnqueueOptions{Source: "bench"})[0]
	l.runWeir(nil, "work", "--drain", "--allow-empty-report", "--", "true", "{}")
	fill(share-1, client.EnqueueOptions{Source: "bench"})
	l.measureDrainRate(l.client, share-1, 2000)
	fill(share, client.EnqueueOptions{Source: "bench", Query: "retired"})
	check(queries.New(l.pool).RecordQueryHistory(b.ctx, []string{"retired"}, "bench"))
	publish(holdConfig)
	l.planAndApply(share, "--source", "bench")
	publish(benchConfig)
	fill(rows-2*share, client.EnqueueOptions{Source: "backlog"})
	l.vacuumAndCheckpoint()
	return l
}

type read struct {
	name    string
	repeats int
	// quantile selects the reported time among the repeats.
	quantile float64
	run      func()
}

func (l largeQueue) listReads(n node) []read {
	token := l.createToken("viewer")
	page := func(name, path string) read {
		return read{name, 40, 0.5, func() { l.fetchPage(n, token, path) }}
	}
	repository, digest, _ := strings.Cut(l.sample, "@")
	return []read{
		{"claim of one, p99", 1000, 0.99, func() {
			requireCount("claims", len(must(l.client.Claim(l.ctx, client.ClaimRequest{Lease: time.Hour}))), 1)
		}},
		{"weir status", 20, 0.5, func() { l.runWeir(nil, "status") }},
		{"weir explain REPOSITORY@DIGEST", 20, 0.5, func() { l.runWeir(nil, "explain", l.sample) }},
		{"weir explain DIGEST", 20, 0.5, func() { l.runWeir(nil, "explain", digest) }},
		page("/metrics", "/metrics"),
		page("dashboard: overview", "/"),
		page("dashboard: source", "/sources/bench"),
		page("dashboard: search", "/targets?q="+url.QueryEscape(repository)),
		page("dashboard: target", "/target?name="+url.QueryEscape(l.sample)),
		page("dashboard: scanners", "/scanners"),
		page("dashboard: retries", "/retries"),
		page("dashboard: holds", "/holds"),
	}
}

func (l largeQueue) measureReadTimes() (figures []float64) {
	n := l.serve()
	defer n.stop()
	l.waitForSummary()
	for _, r := range l.listReads(n) {
		var times []float64
		for range r.repeats {
			startedAt := time.Now()
			r.run()
			times = append(times, millisecondsSince(startedAt))
		}
		figures = append(figures, getQuantile(times, r.quantile))
	}
	return figures
}
