package main

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

const (
	largeReportBytes        = 200_000_000
	largeReportPackageCount = 100_000
	reportMemoryLimitMB     = 150
)

// measureLargeReport uploads, indexes and downloads one report, on the database and over HTTP.
func (b *bench) measureLargeReport() {
	path := filepath.Join(b.dir, "report.json")
	expectedSHA256 := writeLargeReport(path)
	for _, overHTTP := range []bool{false, true} {
		d := b.newDB(benchConfig)
		d.enqueue(generateDigests(0, 1), 1)
		n := d.serve()
		label, environment := "200 MB report on the database: ", []string(nil)
		if overHTTP {
			label, environment = "200 MB report over HTTP: ", []string{"WEIR_SERVER=" + n.url, "WEIR_TOKEN=" + d.createToken("operator")}
		}
		runWeir := func(stdout io.Writer, args ...string) usage {
			cmd := d.newCommand(d.url, args...)
			cmd.Env = append(cmd.Env, environment...)
			return d.measureCommand(cmd, stdout)
		}

		upload := runWeir(nil, "work", "--drain", "--", "sh", "-c", `cat "$1"`, "{}", path)
		uploadedAt := time.Now()
		for d.queryInt("SELECT count(*) FROM weir.report_indexes") == 0 {
			time.Sleep(50 * time.Millisecond)
		}
		indexSeconds := time.Since(uploadedAt).Seconds()
		requireCount("packages indexed", d.queryInt("SELECT count(*) FROM weir.packages"), largeReportPackageCount)
		hasher := sha256.New()
		download := runWeir(hasher, "report", generateDigests(0, 1)[0])
		if actual := fmt.Sprintf("%x", hasher.Sum(nil)); actual != expectedSHA256 {
			check(fmt.Errorf("expected a report with the SHA-256 %s, got %s", expectedSHA256, actual))
		}

		printLimit(label+"work", upload.peakMB, reportMemoryLimitMB, "MB")
		printLimit(label+"serve", readMemoryMB(n.cmd.Process.Pid, "VmHWM"), reportMemoryLimitMB, "MB")
		printLimit(label+"report", download.peakMB, reportMemoryLimitMB, "MB")
		printFigure("upload, index, download", fmt.Sprintf("%.1f, %.1f, %.1f s", upload.seconds, indexSeconds, download.seconds))
		n.stop()
		d.drop()
	}
}

// writeLargeReport writes a CycloneDX document with random descriptions, and returns its SHA-256.
func writeLargeReport(path string) string {
	file, hasher := must(os.Create(path)), sha256.New()
	output := bufio.NewWriter(io.MultiWriter(file, hasher))
	random, description := rand.NewChaCha8([32]byte{}), make([]byte, largeReportBytes/largeReportPackageCount/2)
	separator := `{"bomFormat":"CycloneDX","specVersion":"1.6","components":[`
	for index := range largeReportPackageCount {
		must(random.Read(description))
		fmt.Fprintf(output, `%s{"type":"library","name":"p%d","version":"1.0.0","purl":"pkg:npm/p%[2]d@1.0.0","description":"%x"}`, separator, index, description[48:])
		separator = ","
	}
	fmt.Fprint(output, "]}")
	check(output.Flush())
	check(file.Close())
	return fmt.Sprintf("%x", hasher.Sum(nil))
}
