package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/internal/core/finding"
	"github.com/weirq/weir/internal/core/report"
)

// syftPackageCount is that of a Debian image with a language runtime.
const syftPackageCount = 300

// measureIndexing times one index request, from the compressed blob to the commit, with
// packages that the dictionary lacks and with packages that it has.
func (b *bench) measureIndexing() {
	d := b.newDB(benchConfig)
	defer d.drop()
	indexer := finding.NewIndexer(d.pool, report.NewArchive(d.pool, nil))
	path := filepath.Join(b.dir, "syft.json")
	imageCount, version := 0, 0
	indexImage := func() []float64 {
		imageCount++
		content := buildSyftReport(imageCount, version)
		check(os.WriteFile(path, content, 0o600))
		requestID := d.storeReport(indexer, generateDigests(imageCount, 1), content)
		start := time.Now()
		check(indexer.Index(d.ctx, requestID))
		return []float64{millisecondsSince(start)}
	}
	indexImage() // prepares the statements
	medians := b.measureAlternately(
		func() []float64 { version++; return indexImage() },
		indexImage,
		func() []float64 {
			start := time.Now()
			lines := must(exec.CommandContext(b.ctx, "jq", "-c", ".artifacts[] | {name, version, type, purl}", path).Output())
			requireCount("packages from jq", bytes.Count(lines, []byte("\n")), syftPackageCount)
			return []float64{millisecondsSince(start)}
		},
	)
	requireCount("indexed packages", d.queryInt("SELECT sum(cardinality(package_ids)) FROM weir.report_indexes"), imageCount*syftPackageCount)
	work := fmt.Sprintf("index a %.1f MB Syft report, ", float64(must(os.Stat(path)).Size())/1e6)
	printTime(work+"new packages", medians[0][0], medians[2][0], 0.5, "jq")
	printTime(work+"known packages", medians[1][0], medians[2][0], 0.5, "jq")
}

// storeReport scans a target with content as its report, and returns the index request.
func (d *db) storeReport(indexer *finding.Indexer, target []string, content []byte) (requestID int64) {
	must(d.client.Enqueue(d.ctx, target, client.EnqueueOptions{Source: "bench"}))
	claim := must(d.client.Claim(d.ctx, client.ClaimRequest{Owner: "bench", Limit: 1, Lease: time.Minute}))[0]
	stored := must(d.client.UploadReport(d.ctx, claim.Lease, bytes.NewReader(content)))
	must(d.client.Complete(d.ctx, client.Ack{Lease: claim.Lease, Outcome: client.Done, ReportSHA256: stored.SHA256}))
	check(indexer.DispatchRequests(d.ctx, func(_ context.Context, _ pgx.Tx, requestIDs []int64) error {
		requestID = requestIDs[0]
		return nil
	}))
	return requestID
}

// buildSyftReport returns Syft JSON of Debian packages, which lists each one's files.
func buildSyftReport(imageNumber, version int) []byte {
	const filesPerPackage = 50
	report := []byte(`{"artifacts":[`)
	for index := range syftPackageCount {
		report = fmt.Appendf(report, `{"id":"%016[1]x","name":"package-%[1]d","version":"1.%[2]d-1","type":"deb","foundBy":"dpkg-db-cataloger",`+
			`"locations":[{"path":"/var/lib/dpkg/status","layerID":"sha256:%064[1]x","annotations":{"evidence":"primary"}}],`+
			`"licenses":[{"value":"MIT","spdxExpression":"MIT","type":"declared","urls":[]}],`+
			`"cpes":[{"cpe":"cpe:2.3:a:package-%[1]d:package-%[1]d:1.%[2]d-1:*:*:*:*:*:*:*","source":"syft-generated"}],`+
			`"purl":"pkg:deb/debian/package-%[1]d@1.%[2]d-1?arch=amd64&distro=debian-12","metadataType":"dpkg-db-entry","metadata":{"files":[`, index, version)
		for file := range filesPerPackage {
			report = fmt.Appendf(report, `{"path":"/usr/share/package-%d/file-%d","digest":{"algorithm":"sha256","value":"%x"},"isConfigFile":false},`,
				index, file, sha256.Sum256(fmt.Append(nil, index, file)))
		}
		report = append(report[:len(report)-1], `]}},`...)
	}
	return fmt.Appendf(report[:len(report)-1], `],"source":{"id":"%d"},"descriptor":{"name":"syft","version":"1.0.0"}}`, imageNumber)
}
