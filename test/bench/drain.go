package main

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/weirq/weir/client"
)

const (
	fillBatch                = 5000
	countDone                = "SELECT coalesce(sum(n), 0) FROM weir.counts WHERE status = 'done'"
	countUnfinishedRiverJobs = "SELECT count(*) FROM weir.river_job WHERE state <> 'completed'"
)

func (b *bench) measureDrain() {
	overHTTP := func() []float64 {
		d := b.newDB(benchConfig)
		defer d.drop()
		node := d.serve()
		defer node.stop()
		c := must(client.Dial(node.url, d.createToken("scanner")))
		defer c.Close()
		return []float64{d.fillAndDrain(c, generateDigests(0, b.targets), 2000)}
	}
	peer := func(n, inFlight int) func() []float64 {
		return func() []float64 { return []float64{b.drainRiver(n, inFlight)} }
	}

	m := b.measureAlternately(b.newWeirDrain(b.targets, 2000), overHTTP, peer(b.targets, 2000), b.drainImages)
	printRate("drain, client.Work, 2000 in flight", m[0][0], m[2][0], 3.3, "River")
	printRate("drain of tagged images, 2000 in flight", m[3][0], m[2][0], 3.3, "River")
	printRate("drain over HTTP, 2000 in flight", m[1][0], m[2][0], 2, "River")
	m = b.measureAlternately(b.newWeirDrain(b.targets, 100), peer(b.targets, 100))
	printRate("drain, client.Work, 100 in flight", m[0][0], m[1][0], 2.5, "River")
	m = b.measureAlternately(b.newWeirDrain(b.targets/5, 8), peer(b.targets/5, 8))
	printRate("drain, client.Work, 8 in flight", m[0][0], m[1][0], 2.5, "River")
}

func (b *bench) newWeirDrain(n, inFlight int) func() []float64 {
	return func() []float64 {
		d := b.newDB(benchConfig)
		defer d.drop()
		return []float64{d.fillAndDrain(d.client, generateDigests(0, n), inFlight)}
	}
}

// drainImages drains a registry source, whose claims also read each image's platform.
func (b *bench) drainImages() []float64 {
	d := b.newDB(registryConfig)
	defer d.drop()
	return []float64{d.measureDrainRate(d.client, d.seedImages(b.targets), 2000)}
}

func (d *db) enqueue(targets []string, batch int) {
	for chunk := range slices.Chunk(targets, batch) {
		must(d.client.Enqueue(d.ctx, chunk, client.EnqueueOptions{Source: "bench"}))
	}
}

func (d *db) fillAndDrain(c *client.Client, targets []string, inFlight int) float64 {
	d.enqueue(targets, fillBatch)
	d.vacuumAndCheckpoint()
	return d.measureDrainRate(c, len(targets), inFlight)
}

func handleNoOp(context.Context, *client.Job) (any, error) { return nil, nil }

// measureDrainRate times from the start of Work to its return, when every result is committed.
func (d *db) measureDrainRate(c *client.Client, n, inFlight int) float64 {
	before := d.queryInt(countDone)
	perSecond := measureRate(n, func() { check(c.Work(d.ctx, handleNoOp, client.WithConcurrency(inFlight), client.Drain())) })
	requireCount("rows done", d.queryInt(countDone)-before, n)
	return perSecond
}

func (b *bench) drainRiver(n, inFlight int) float64 {
	d := b.newDB(benchConfig)
	defer d.drop()
	return d.fillAndDrainRiver(generateDigests(0, n), inFlight)
}

// fillAndDrainRiver stops the clock at the last handler, before River has recorded its last batch.
func (d *db) fillAndDrainRiver(targets []string, inFlight int) float64 {
	counter := newCountdown(len(targets))
	p := d.newPeer(inFlight, counter.decrement)
	defer p.close()
	p.enqueue(targets, fillBatch)
	d.vacuumAndCheckpoint()
	perSecond := measureRate(len(targets), func() {
		p.start()
		counter.wait(d.ctx)
	})
	p.stop()
	requireCount("River jobs left", d.queryInt(countUnfinishedRiverJobs), 0)
	return perSecond
}

type countdown struct {
	remainingCount atomic.Int64
	zero           chan struct{}
}

func newCountdown(n int) *countdown {
	c := &countdown{zero: make(chan struct{})}
	c.remainingCount.Store(int64(n))
	return c
}

func (c *countdown) decrement(string) {
	if c.remainingCount.Add(-1) == 0 {
		close(c.zero)
	}
}

func (c *countdown) wait(ctx context.Context) {
	select {
	case <-c.zero:
	case <-ctx.Done():
		check(ctx.Err())
	}
}
