package client_test

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
)

// auditBundle is a bundle whose checksums have been verified.
type auditBundle struct {
	client.BundleSummary
	files map[string]string
	// lines maps each target to its CSV cells by column.
	lines map[string]map[string]string
}

func (in fixture) readBundle(filter client.CoverageFilter) auditBundle {
	var content bytes.Buffer
	summary, err := in.CoverageBundle(in.t.Context(), &content, filter)
	require.NoError(in.t, err)
	archive, err := zip.NewReader(bytes.NewReader(content.Bytes()), int64(content.Len()))
	require.NoError(in.t, err)

	bundle := auditBundle{summary, map[string]string{}, map[string]map[string]string{}}
	var checksums string
	for _, file := range archive.File {
		data, err := fs.ReadFile(archive, file.Name)
		require.NoError(in.t, err)
		if bundle.files[file.Name] = string(data); file.Name != "SHA256SUMS" {
			checksums += computeSHA256(string(data)) + "  " + file.Name + "\n"
		}
	}
	require.Equal(in.t, checksums, bundle.files["SHA256SUMS"])
	require.Len(in.t, archive.File, 3+int(summary.ReportCount))

	records, err := csv.NewReader(strings.NewReader(bundle.files["coverage.csv"])).ReadAll()
	require.NoError(in.t, err)
	for _, record := range records[1:] {
		cells := map[string]string{}
		for i, column := range records[0] {
			cells[column] = record[i]
		}
		bundle.lines[cells["target"]] = cells
	}
	return bundle
}

func TestCoverageBundle_HoldsEachIntactReportAndMakesTheOthersGaps(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		const sbom = `{"bomFormat":"CycloneDX","specVersion":"1.5","metadata":{"tools":[{"name":"syft","version":"1.2.3"}]},"components":[]}`
		contents := map[string]string{"a": sbom, "b": sbom, "c": "a long report that is not JSON", "d": "short"}
		enqueue := func(targets ...string) {
			_, err := in.Enqueue(t.Context(), targets, client.EnqueueOptions{Source: "ci"})
			require.NoError(t, err)
		}
		runSQL := func(statement string, arguments ...any) {
			_, err := in.pool.Exec(t.Context(), statement, arguments...)
			require.NoError(t, err)
		}
		enqueue("a", "b", "c", "d")
		in.drainWithReports(func(job *client.Job) string { return contents[job.Target] })

		filter := client.CoverageFilter{Source: "ci", MaxAge: 7 * 24 * time.Hour}
		bundle := in.readBundle(filter)
		require.Equal(t, weirtype.CoverageCounts{Covered: 4}, bundle.CoverageCounts)
		require.EqualValues(t, 3, bundle.ReportCount)
		for target, content := range contents {
			require.Equal(t, content, bundle.files[bundle.lines[target]["report_file"]])
		}
		require.Equal(t, "1.2.3", bundle.lines["b"]["tool_version"])
		for _, expected := range []string{`"created_at": "2`, `"max_age": "7d"`, `"source": "ci"`, `"complete": true`, `"version": "1.2.3"`} {
			require.Contains(t, bundle.files["bundle.json"], expected)
		}

		past := filter
		require.NoError(t, in.pool.QueryRow(t.Context(), `SELECT clock_timestamp()`).Scan(&past.AsOf))
		enqueue("e")
		_, err := in.Complete(t.Context(), client.Ack{Lease: in.claimRows(1)[0].Lease, Outcome: client.Done})
		require.NoError(t, err)
		require.Equal(t, weirtype.CoverageCounts{Covered: 4}, in.readBundle(past).CoverageCounts)

		const blobOfReport = ` WHERE blob_key = (SELECT blob_key FROM weir.reports WHERE sha256 = $1)`
		const flipByte = `UPDATE weir.blob_chunks SET data = set_byte(data, 20, get_byte(data, 20) # 1)` + blobOfReport
		runSQL(flipByte, computeSHA256(contents["c"]))
		runSQL(`DELETE FROM weir.blob_chunks`+blobOfReport, computeSHA256(contents["d"]))
		bundle = in.readBundle(filter)
		require.Equal(t, map[client.GapReason]int64{weirtype.GapReportDamaged: 2, weirtype.GapNoReport: 1}, bundle.OpenGapsByReason)
		require.Equal(t, []string{"report_damaged", ""}, []string{bundle.lines["c"]["gap"], bundle.lines["c"]["report_file"]})
		require.Contains(t, bundle.files["bundle.json"], `"complete": false`)

		for requireReport, gapCount := range map[bool]int64{false: 2, true: 3} {
			summary, err := in.CoverageSummary(t.Context(), client.CoverageFilter{Source: "ci", RequireReport: requireReport})
			require.NoError(t, err)
			require.Equal(t, gapCount, summary.Gaps)
		}

		runSQL(flipByte, computeSHA256(contents["c"]))
		require.Empty(t, in.readBundle(filter).lines["c"]["gap"], "a restored report is no gap")
	})
}

func TestCoverage_CountsEmptyStoredReports(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		_, err := in.Enqueue(t.Context(), []string{"a", "empty"}, client.EnqueueOptions{Source: "ci"})
		require.NoError(t, err)
		in.drainWithReports(func(job *client.Job) string { return strings.TrimPrefix(job.Target, "empty") })

		filter, expected := client.CoverageFilter{Source: "ci"}, weirtype.CoverageCounts{Covered: 2, EmptyReport: 1}
		summary, err := in.CoverageSummary(t.Context(), filter)
		require.NoError(t, err)
		require.Equal(t, expected, summary.CoverageCounts)
		require.Equal(t, expected, in.readBundle(filter).CoverageCounts)
	})
}
