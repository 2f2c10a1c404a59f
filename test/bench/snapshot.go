package main

import (
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	soakInterval = 25 * time.Millisecond
	soakBatch    = 20 // 800 a second
)

// measureOldSnapshot holds a transaction open, as an idle session or a long dump does, so
// that no dead row can be removed. Weir and River soak side by side, each in its own
// database, and then drain sequentially with the snapshots still open.
func (b *bench) measureOldSnapshot() {
	fresh := generateDigests(0, b.targets)
	soaked := generateDigests(b.targets, int(b.soak/soakInterval)*soakBatch)
	m := b.measureAlternately(
		func() []float64 {
			d := b.newDB(benchConfig)
			defer d.drop()
			return []float64{d.fillAndDrain(d.client, fresh, 2000), b.drainRiver(b.targets, 2000)}
		},
		func() []float64 {
			weir, river := b.newDB(benchConfig), b.newDB(benchConfig)
			defer weir.drop()
			defer river.drop()
			defer weir.holdSnapshot()()
			defer river.holdSnapshot()()

			steady := river.newPeer(100, func(string) {})
			defer steady.close()
			steady.start()
			stop := weir.workInBackground(100, func(string) {})
			var feeders sync.WaitGroup
			feeders.Go(func() { enqueueAtFixedRate(soaked, weir.enqueue) })
			feeders.Go(func() { enqueueAtFixedRate(soaked, steady.enqueue) })
			feeders.Wait()
			for weir.queryInt(countDone) < len(soaked) || river.queryInt(countUnfinishedRiverJobs) > 0 {
				time.Sleep(100 * time.Millisecond)
			}
			stop()
			steady.stop()

			return []float64{weir.fillAndDrain(weir.client, fresh, 2000), river.fillAndDrainRiver(fresh, 2000)}
		},
	)
	printRate(fmt.Sprintf("drain after %s under an old snapshot", b.soak), m[1][0], m[0][0], 0.75, "clean")
	printFigure("the same for River", fmt.Sprintf("%.0f/s, %.2fx of its clean %.0f/s", m[1][1], m[1][1]/m[0][1], m[0][1]))
}

func (d *db) holdSnapshot() (release func()) {
	tx := must(d.pool.BeginTx(d.ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}))
	must(tx.Exec(d.ctx, "SELECT 1"))
	return func() { _ = tx.Rollback(d.ctx) }
}

func enqueueAtFixedRate(targets []string, enqueue func([]string, int)) {
	startedAt := time.Now()
	for i := 0; i < len(targets); i += soakBatch {
		time.Sleep(time.Until(startedAt.Add(time.Duration(i/soakBatch) * soakInterval)))
		enqueue(targets[i:i+soakBatch], soakBatch)
	}
}
