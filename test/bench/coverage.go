package main

import (
	"fmt"

	"github.com/weirq/weir/client"
)

// measureCoverage times `weir coverage` on b.bulk covered lines, whose scans have no stored report.
func (b *bench) measureCoverage() {
	d, lineCount := b.newScannedDB(b.bulk)
	defer d.drop()
	requireCount("covered lines", int(must(d.client.CoverageSummary(d.ctx, client.CoverageFilter{})).Covered), lineCount)

	measureSeconds := func(args ...string) float64 {
		return b.measureAlternately(func() []float64 {
			return []float64{d.runWeir(nil, append([]string{"coverage"}, args...)...).seconds}
		})[0][0]
	}
	label := fmt.Sprintf("coverage of %d lines, ", lineCount)
	printLimit(label+"summary", measureSeconds(), 2, "s")
	printLimit(label+"--gaps", measureSeconds("--json", "--gaps"), 2, "s")
	printLimit(label+"--json", measureSeconds("--json"), 8, "s")
	printLimit(label+"--csv", measureSeconds("--csv"), 8, "s")
	printFigure(fmt.Sprintf("coverage of one repository, %d lines", imagesPerRepository),
		fmt.Sprintf("%.2f s", measureSeconds("--json", "registry.example.com/team/app1")))
}
