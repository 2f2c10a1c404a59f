// Package csvexport writes CSV that is safe to open in a spreadsheet.
package csvexport

import (
	"bufio"
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
)

// CoverageWriter writes lines for a spreadsheet, under a header with the names of the JSON fields.
type CoverageWriter struct {
	w            *csv.Writer
	extraColumns []string
	hasHeader    bool
}

// NewCoverageWriter returns a writer that writes nothing before its first line.
func NewCoverageWriter(w io.Writer, extraColumns ...string) *CoverageWriter {
	return &CoverageWriter{w: csv.NewWriter(bufio.NewWriterSize(w, 64<<10)), extraColumns: extraColumns}
}

// Add writes one line, or buffers it until Flush.
func (c *CoverageWriter) Add(l weirtype.CoverageLine) error { return c.AddExtended(l) }

// AddExtended is Add with one cell for each of the writer's extraColumns.
func (c *CoverageWriter) AddExtended(l weirtype.CoverageLine, extraCells ...string) error {
	if !c.hasHeader {
		c.hasHeader = true
		_ = c.w.Write(append([]string{ // the writer keeps its error
			"repository", "tag", "image_platform", "digest", "scanner", "scanned_at", "output", "output_sha256", "gap",
			"allowed", "detail", "kind", "source", "query", "index_digest", "target", "id", "status", "same_as", "superseded", "listed_at",
			"pinned", "platform_unverified", "report_sha256", "exception_reason", "exception_expires", "workloads",
		}, c.extraColumns...))
	}
	workloads := make([]string, len(l.Workloads))
	for i, workload := range l.Workloads {
		workloads[i] = workload.String()
	}
	cells := []string{
		l.Repository, l.Tag, l.ImagePlatform, l.Digest, l.Scanner, formatTimeCell(l.ScannedAt), formatTextCell(l.Output), formatTextCell(l.OutputSHA256), formatTextCell(l.Gap),
		strconv.FormatBool(l.Allowed), l.Detail, l.Kind, l.Source, l.Query, l.IndexDigest, l.Target, formatIDCell(l.ID), l.Status, formatIDCell(l.SameAs),
		strconv.FormatBool(l.Superseded), formatTimeCell(l.ListedAt), strconv.FormatBool(l.Pinned), strconv.FormatBool(l.PlatformUnverified),
		l.ReportSHA256, l.ExceptionReason, l.ExceptionExpires, strings.Join(workloads, " "),
	}
	cells = append(cells, extraCells...)
	for i, cell := range cells {
		cells[i] = EscapeFormula(cell)
	}
	return c.w.Write(cells)
}

// Flush writes the buffered lines.
func (c *CoverageWriter) Flush() error {
	c.w.Flush()
	return c.w.Error()
}

// EscapeFormula keeps a cell from being run as a formula, with the apostrophe that
// marks text in spreadsheets. Some of them trim spaces or normalize full-width characters first.
func EscapeFormula(cell string) string {
	if cell = humanize.Safe(cell); cell == "" {
		return cell
	}
	if first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(cell, unicode.IsSpace)); strings.ContainsRune("=+-@＝＋－＠", first) {
		return "'" + cell
	}
	return cell
}

func formatTextCell[T ~string](text *T) string {
	if text == nil {
		return ""
	}
	return string(*text)
}

func formatTimeCell(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

func formatIDCell(id int64) string {
	if id == 0 {
		return ""
	}
	return strconv.FormatInt(id, 10)
}
