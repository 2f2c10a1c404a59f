package main

import (
	"os/exec"
	"strings"
)

func (b *bench) measureWorkCommand() {
	const concurrency = "4"
	targets := generateDigests(0, b.targets/20)
	m := b.measureAlternately(
		func() []float64 {
			d := b.newDB(benchConfig)
			defer d.drop()
			d.enqueue(targets, fillBatch)
			d.vacuumAndCheckpoint()
			u := d.runWeir(nil, "work", "--drain", "--concurrency", concurrency, "--allow-empty-report", "--", "true", "{}")
			requireCount("rows done", d.queryInt(countDone), len(targets))
			return []float64{float64(len(targets)) / u.seconds}
		},
		func() []float64 {
			xargs := exec.CommandContext(b.ctx, "xargs", "-P", concurrency, "-n", "1", "true")
			xargs.Stdin, xargs.Env = strings.NewReader(strings.Join(targets, "\n")), b.newCommand("").Env
			return []float64{measureRate(len(targets), func() { check(xargs.Run()) })}
		},
	)
	printRate("weir work -- true {}, "+concurrency+" at once", m[0][0], m[1][0], 0.8, "xargs -P")
}
