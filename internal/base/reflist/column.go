package reflist

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
)

const (
	separators = ",;\t"
	// maxHeaderLine bounds the search for the header, in case the heading is mistyped.
	maxHeaderLine = 100
)

var (
	errWideRow   = errors.New("more cells than the header has; quote a cell that contains the separator")
	errEmptyCell = errors.New("nothing in the column; fill it in, or delete the row")
	errOpenQuote = fmt.Errorf("the row is longer than %d KiB; a quote may not be closed", MaxLineBytes>>10)
)

// ReadColumn is [Read] for a table, separated by commas, semicolons or tabs. Its
// header is the first row with a cell that is heading, in any case; rows above that
// are titles. Reading ends at the first error.
func ReadColumn(r io.Reader, heading string) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		lines := newNumberedLines(r)
		h, err := findHeader(lines, heading)
		if err != nil {
			yield(Line{Number: lines.number}, err)
			return
		}
		rows := &rowReader{lines: lines}
		table := newTable(rows, h.separator)
		for {
			number := lines.number + 1
			rows.rowBytes = 0
			cells, err := table.Read()
			var text string
			if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
				err = cmp.Or(rows.err, syntax.Err)
			} else if errors.Is(err, io.EOF) {
				return
			} else if err == nil {
				text, err = h.getTarget(cells)
			}
			if (text != "" || err != nil) && (!yield(newLine(number, text, err)) || err != nil) {
				return
			}
		}
	}
}

func newTable(r io.Reader, separator rune) *csv.Reader {
	table := csv.NewReader(r)
	table.Comma, table.FieldsPerRecord, table.TrimLeadingSpace = separator, -1, separator != '\t'
	return table
}

// header holds a table's separator, column count and the index of the target column.
type header struct {
	separator           rune
	column, columnCount int
}

func findHeader(lines *numberedLines, heading string) (header, error) {
	matchesHeading := func(cell string) bool { return strings.EqualFold(strings.TrimFunc(cell, isBlank), heading) }
	for lines.number < maxHeaderLine && lines.scanLine() {
		for _, separator := range separators {
			cells, err := newTable(strings.NewReader(lines.Text()), separator).Read()
			column := slices.IndexFunc(cells, matchesHeading)
			if err != nil || column < 0 {
				continue
			}
			if slices.ContainsFunc(cells[column+1:], matchesHeading) {
				return header{}, fmt.Errorf("line %d: two columns are headed %q", lines.number, heading)
			}
			return header{separator: separator, column: column, columnCount: len(cells)}, nil
		}
	}
	if err := lines.getError(); err != nil {
		return header{}, fmt.Errorf("line %d: %w", lines.number, err)
	}
	return header{}, fmt.Errorf("no column is headed %q in the first %d lines", heading, maxHeaderLine)
}

// getTarget returns a row's target, or an empty string for a blank row or a comment.
func (h header) getTarget(cells []string) (string, error) {
	for i := range cells {
		cells[i] = strings.TrimFunc(cells[i], isBlank)
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	switch {
	case len(cells) == 0 || len(cells) == 1 && cells[0][0] == '#':
		return "", nil
	case strings.HasPrefix(cells[0], "```"):
		return "", errFence
	case len(cells) > h.columnCount:
		return "", errWideRow
	case len(cells) <= h.column || cells[h.column] == "":
		return "", errEmptyCell
	case !isText(cells[h.column]):
		return "", errEncoding
	}
	return cells[h.column], nil
}

// rowReader gives the CSV reader one line at a time, so that lines are counted as it
// reads them and a row that spans several is bounded.
type rowReader struct {
	lines  *numberedLines
	unread []byte
	// rowBytes is the bytes of the current row so far.
	rowBytes int
	// err is the error that stopped reading, or nil at the end of the file.
	err error
}

func (f *rowReader) Read(p []byte) (int, error) {
	if len(f.unread) == 0 {
		if !f.lines.scanLine() {
			f.err = f.lines.getError()
			return 0, cmp.Or(f.err, io.EOF)
		}
		// With a space the reader does not skip an empty line, so each row starts where the last ended.
		f.unread = []byte(cmp.Or(f.lines.Text(), " ") + "\n")
		if f.rowBytes += len(f.unread); f.rowBytes > MaxLineBytes+1 {
			f.err = errOpenQuote
			return 0, f.err
		}
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}
