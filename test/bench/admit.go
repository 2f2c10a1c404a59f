package main

const admitBatch = 100

func (b *bench) measureAdmission() {
	targets := generateDigests(0, b.targets)
	measureNewAndKnown := func(d *db, table string, enqueue func([]string, int)) []float64 {
		d.vacuumAndCheckpoint()
		rates := []float64{
			measureRate(len(targets), func() { enqueue(targets, admitBatch) }),
			measureRate(len(targets), func() { enqueue(targets, admitBatch) }),
		}
		requireCount("rows admitted", d.queryInt("SELECT count(*) FROM "+table), len(targets))
		return rates
	}
	admitTo := func(configText string) func() []float64 {
		return func() []float64 {
			d := b.newDB(configText)
			defer d.drop()
			return measureNewAndKnown(d, "weir.target_queue", d.enqueue)
		}
	}
	m := b.measureAlternately(
		admitTo(benchConfig),
		func() []float64 {
			d := b.newDB(benchConfig)
			defer d.drop()
			p := d.newPeer(1, nil)
			defer p.close()
			return measureNewAndKnown(d, "weir.river_job", p.enqueue)
		},
		admitTo(registryConfig), // also pins each digest
	)
	printRate("admit new, batches of 100", m[0][0], m[1][0], 1.3, "River")
	printRate("admit known, batches of 100", m[0][1], m[1][1], 5, "River")
	printRate("admit new registry digests, batches of 100", m[2][0], m[1][0], 1.3, "River")
	printRate("admit known registry digests, batches of 100", m[2][1], m[1][1], 5, "River")
}
