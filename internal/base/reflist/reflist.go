// Package reflist reads lists of targets, one to a line or in a table's column, as
// editors and spreadsheets save them. It extracts each target; package ref validates it.
package reflist

import (
	"cmp"
	"fmt"
	"io"
	"iter"
)

// MaxLineBytes bounds a line, with its comment and any empty cells.
const MaxLineBytes = 64 << 10

// Mode is the type of the targets in a list, which determines the delimiters.
type Mode int

const (
	// References contain no space, quote, comma or semicolon, so all of those are
	// dropped from around one, as is a comment after it. A first line that is a
	// usual column heading is skipped: no official image has such a name.
	References Mode = iota
	// Opaque targets may contain anything, so a line is taken whole, without the whitespace
	// around it and a spreadsheet's quotes. What could be either a delimiter or part of the
	// target is an error: a separator at either end, or a heading or title at the top.
	Opaque
)

// Line is one target of a list.
type Line struct {
	// Number counts every line of the file from 1.
	Number int
	Text   string
}

// Read yields the targets in r, in constant memory, and leaves out blank rows and
// lines that start with #. r is UTF-8, or UTF-16 with a byte order mark, and has
// LF, CRLF or CR line ends.
//
// An error starts with its line's number. Reading continues after an invalid line, so that
// the caller can report several, but ends at an overlong line or a failed read.
func Read(r io.Reader, mode Mode) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		lines, detector := newNumberedLines(r), headingDetector{mode: mode}
		for lines.scanLine() {
			text, err := mode.parseLine(lines.Text())
			if text == "" && err == nil {
				continue
			}
			skip, headingErr := detector.checkEntry(lines.number, text)
			if !skip && !yield(newLine(lines.number, text, cmp.Or(err, headingErr))) {
				return
			}
		}
		if err := lines.getError(); err != nil {
			yield(newLine(lines.number, "", err))
		}
	}
}

func newLine(number int, text string, err error) (Line, error) {
	if err != nil {
		return Line{Number: number}, fmt.Errorf("line %d: %w", number, err)
	}
	return Line{Number: number, Text: text}, nil
}
