package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// graphileScript is relative to the repository's root. `make bench` installs its dependency.
const graphileScript = "test/bench/graphile/graphile.mjs"

// measureGraphile compares Weir with graphile-worker, with several numbers of instances and sizes of local queue.
func (b *bench) measureGraphile() {
	scriptPath := must(filepath.Abs(graphileScript))
	targets := generateDigests(0, b.targets)
	sides := []func() []float64{b.newWeirDrain(b.targets, 2000), b.drainImages}
	var names []string
	for _, s := range []struct{ instances, queue int }{{1, 500}, {2, 1000}, {4, 500}} {
		names = append(names, fmt.Sprintf("graphile %dx%d", s.instances, s.queue))
		sides = append(sides, func() []float64 {
			d := b.createDB("template0")
			defer d.drop()
			b.runProgram(strings.Join(targets, "\n"), "node", scriptPath, "fill", d.url)
			d.vacuumAndCheckpoint()
			seconds := b.runProgram("", "node", scriptPath, "drain", d.url, strconv.Itoa(len(targets)), strconv.Itoa(s.instances), strconv.Itoa(s.queue))
			requireCount("graphile-worker jobs left", d.queryInt("SELECT count(*) FROM graphile_worker.jobs"), 0)
			return []float64{float64(len(targets)) / must(strconv.ParseFloat(seconds, 64))}
		})
	}
	rates := slices.Concat(b.measureAlternately(sides...)...)
	for i, name := range names {
		printRate("drain, client.Work, 2000 in flight", rates[0], rates[2+i], 2, name)
		printRate("drain of tagged images, 2000 in flight", rates[1], rates[2+i], 2, name)
	}
}

// runProgram returns the standard output of a program that it runs in the benchmark's directory.
func (b *bench) runProgram(stdin, program string, args ...string) string {
	cmd := exec.CommandContext(b.ctx, program, args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = b.dir, strings.NewReader(stdin), os.Stderr
	return strings.TrimSpace(string(must(cmd.Output())))
}
