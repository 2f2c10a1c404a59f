package output

import (
	"bufio"
	"cmp"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/weirq/weir/internal/base/humanize"
)

// sampleRowCount is how many rows a Table measures before it fixes its column widths.
const sampleRowCount = 500

// Table aligns columns in bounded memory: it measures the first rows, then streams.
// A wider cell that comes later widens its column from there on.
type Table struct {
	w         *bufio.Writer
	widths    []int
	buffered  [][]string
	streaming bool
}

// NewTable starts a table. One that gets no rows prints nothing.
func NewTable(w io.Writer, headers ...string) *Table {
	t := &Table{w: bufio.NewWriterSize(w, 64<<10), widths: make([]int, len(headers))}
	_ = t.Row(headers...) // buffered, so it cannot fail
	return t
}

// Row adds one cell per header. Cells are made [humanize.Safe], and an empty one shows as
// [humanize.None]. An error is final and Flush returns it too.
func (t *Table) Row(cells ...string) error {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = humanize.Safe(cmp.Or(cell, humanize.None))
		t.widths[i] = max(t.widths[i], utf8.RuneCountInString(row[i]))
	}
	if t.streaming {
		return t.write(row)
	}
	if t.buffered = append(t.buffered, row); len(t.buffered) > sampleRowCount {
		return t.Flush()
	}
	return nil
}

// Flush writes the rows that are still buffered.
func (t *Table) Flush() error {
	if len(t.buffered) > 1 {
		for _, row := range t.buffered {
			_ = t.write(row) // the writer keeps its error
		}
		t.buffered, t.streaming = nil, true
	}
	return t.w.Flush()
}

func (t *Table) write(row []string) error {
	for i, cell := range row {
		_, _ = t.w.WriteString(cell)
		if i < len(row)-1 {
			_, _ = t.w.WriteString(strings.Repeat(" ", t.widths[i]-utf8.RuneCountInString(cell)+2))
		}
	}
	return t.w.WriteByte('\n')
}
