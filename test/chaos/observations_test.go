//go:build chaos

package chaos

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/testutil/eventtest"
)

// loadObservations copies what the test recorded outside the database into the observer's tables.
func (r *run) loadObservations() {
	r.loadJournals()
	r.loadReports()
	r.copyRows("manifests", slices.Collect(maps.Values(r.operator.manifests)), func(m *manifest) []any { return []any{m.Hash, m.Entries, m.isApplied} })
	r.copyRows("gates", r.generator.gates, func(g gateRecord) []any { return []any{g.target, g.result, g.output, g.endedAt} })
	r.copyRows("synced_images", r.generator.syncedImages, func(s syncedImage) []any { return []any{s.syncIndex, s.target, s.isConfirmed} })
	delivered := slices.DeleteFunc(r.receiver.ListRequests(), func(request eventtest.Request) bool { return request.Status != http.StatusOK })
	r.copyRows("messages", delivered, func(m eventtest.Request) []any {
		subject := m.Data.Hash
		if subject == "" {
			subject = m.Data.Source + " " + m.Data.Scanner + " " + m.Data.Target + " " + m.Data.ReportSHA256 + m.Data.Package
		}
		return []any{m.MessageID, m.Type, subject}
	})
}

func (r *run) loadJournals() {
	paths, err := filepath.Glob(filepath.Join(r.logDirectory, scannerPrefix+"*"+journalExtension))
	require.NoError(r.t, err)
	var entries []journalEntry
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(r.t, err)
		entries = append(entries, r.decodeLines[journalEntry](text)...)
	}
	r.copyRows("journal", entries, func(e journalEntry) []any {
		return []any{e.ID, toNullable(e.Token), toNullable(string(e.Outcome)), toNullable(e.ReportSHA256), toNullable(e.SentAt), toNullable(e.AnsweredAt), e.IsAccepted}
	})
}

// loadReports decompresses and verifies every stored report without using Weir's code.
func (r *run) loadReports() {
	type storedReport struct {
		ID         int64
		SHA256     string
		Compressed []byte
	}
	rows, _ := r.pool.Query(r.t.Context(), `
		SELECT p.id, p.sha256, (SELECT string_agg(c.data, '' ORDER BY c.chunk_index) FROM weir.blob_chunks c WHERE c.blob_key = p.blob_key) FROM weir.reports p`)
	reports, err := pgx.CollectRows(rows, pgx.RowToStructByPos[storedReport])
	require.NoError(r.t, err)
	decoder, err := zstd.NewReader(nil)
	require.NoError(r.t, err)
	defer decoder.Close()
	r.copyRows("reports", reports, func(report storedReport) []any {
		content, err := decoder.DecodeAll(report.Compressed, nil)
		if err != nil || fmt.Sprintf("%x", sha256.Sum256(content)) != report.SHA256 {
			return []any{report.ID, nil}
		}
		return []any{report.ID, content}
	})
}

// copyRows inserts one row per item into a table of the schema observer.
func (r *run) copyRows[T any](table string, items []T, toRow func(T) []any) {
	r.t.Helper()
	r.pool.Reset() // its connections may date from before the last crash
	rows, err := r.pool.Query(r.t.Context(), "SELECT * FROM observer."+table+" LIMIT 0")
	require.NoError(r.t, err)
	var columns []string
	for _, field := range rows.FieldDescriptions() {
		columns = append(columns, field.Name)
	}
	rows.Close()
	_, err = r.pool.CopyFrom(r.t.Context(), pgx.Identifier{"observer", table}, columns,
		pgx.CopyFromSlice(len(items), func(i int) ([]any, error) { return toRow(items[i]), nil }))
	require.NoError(r.t, err)
	_, err = r.pool.Exec(r.t.Context(), "ANALYZE observer.events, observer.results, observer."+table)
	require.NoError(r.t, err)
}

func toNullable[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}
