package reflist

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrRead wraps an error of the underlying reader, as opposed to invalid content.
var ErrRead = errors.New("read the list")

// NewScanner splits r into lines of up to [MaxLineBytes]. r is UTF-8, or UTF-16
// with a byte order mark, and has LF, CRLF or CR line ends.
func NewScanner(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, MaxLineBytes+len("\r\n"))
	lines.Split(splitLines)
	return lines
}

// splitLines is [bufio.ScanLines] for files whose lines may also end in a lone CR.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end > MaxLineBytes || end < 0 && len(data) > MaxLineBytes:
		return 0, nil, bufio.ErrTooLong
	case end < 0 || data[end] == '\n' || end == len(data)-1 || data[end+1] == '\n':
		return bufio.ScanLines(data, atEOF)
	default:
		return end + 1, data[:end], nil
	}
}

// numberedLines is a scanner with line numbers.
type numberedLines struct {
	*bufio.Scanner
	// number is that of the current line, or of the one that could not be read.
	number int
}

func newNumberedLines(r io.Reader) *numberedLines { return &numberedLines{Scanner: NewScanner(r)} }

// scanLine stops at a failed read, after which the scanner would return a partial line.
func (l *numberedLines) scanLine() bool {
	l.number++
	return l.Scan() && l.Err() == nil
}

// getError returns the error that stopped scanLine, or nil at the end of the file.
func (l *numberedLines) getError() error {
	if errors.Is(l.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("longer than %d KiB; a list has one target on each line", MaxLineBytes>>10)
	}
	if l.Err() != nil {
		return fmt.Errorf("%w: %w", ErrRead, l.Err())
	}
	return nil
}
