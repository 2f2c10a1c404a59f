package main

import (
	"os"
	"path/filepath"
	"strings"
)

func (b *bench) measureFileImport() {
	targets := generateDigests(0, b.bulk)
	list := filepath.Join(b.dir, "targets.txt")
	check(os.WriteFile(list, []byte(strings.Join(targets, "\n")), 0o600))
	n := float64(b.bulk)

	m := b.measureAlternately(
		func() []float64 {
			d := b.newDB(benchConfig)
			defer d.drop()
			d.vacuumAndCheckpoint()
			in := d.runWeir(nil, "enqueue", "--source", "bench", "--file", list)
			requireCount("rows admitted", d.queryInt("SELECT count(*) FROM weir.target_queue"), b.bulk)
			out := d.runWeir(nil, "targets", "--json")
			return []float64{n / in.seconds, n / out.seconds, in.peakMB, out.peakMB}
		},
		func() []float64 {
			d := b.newDB(benchConfig)
			defer d.drop()
			p := d.newPeer(1, nil)
			defer p.close()
			d.vacuumAndCheckpoint()
			return []float64{measureRate(b.targets, func() { p.enqueue(targets[:b.targets], admitBatch) })}
		},
	)
	printRate("weir enqueue --file", m[0][0], m[1][0], 1, "River's inserts")
	printRate("weir targets --json", m[0][1], m[1][0], 1, "River's inserts")
	printLimit("weir enqueue --file, peak memory", m[0][2], 100, "MB")
	printLimit("weir targets --json, peak memory", m[0][3], 100, "MB")
}
