package main

import "fmt"

// measureRescan times `weir rescan` on b.targets scanned images.
func (b *bench) measureRescan() {
	scanned, rowCount := b.newScannedDB(b.targets)
	defer scanned.drop()
	medians := b.measureAlternately(func() (seconds []float64) {
		d := scanned.clone()
		defer d.drop()
		for _, dryRunFlag := range []string{"--dry-run=true", "--dry-run=false"} {
			requeuedCount, u := d.runWeirJSON("requeued", "rescan", dryRunFlag)
			requireCount("requeued rows", int(requeuedCount.(float64)), rowCount)
			seconds = append(seconds, u.seconds)
		}
		return seconds
	})
	printLimit(fmt.Sprintf("rescan --dry-run, %d rows", rowCount), medians[0][0], 1, "s")
	printLimit(fmt.Sprintf("rescan, %d rows", rowCount), medians[0][1], 3, "s")
}
