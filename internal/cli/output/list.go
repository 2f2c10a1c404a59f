package output

import (
	"bufio"
	"io"
)

// List streams items as a table or as JSON lines.
type List[T any] struct {
	add   func(T) error
	flush func() error
	count int64
}

// NewList returns a List that writes JSON lines if asJSON, and otherwise a table
// of headers whose rows come from cells.
func NewList[T any](w io.Writer, asJSON bool, headers []string, cells func(T) []string) *List[T] {
	if asJSON {
		buffered := bufio.NewWriterSize(w, 64<<10)
		enc := newEncoder(buffered)
		return &List[T]{add: func(item T) error { return enc.Encode(item) }, flush: buffered.Flush}
	}
	table := NewTable(w, headers...)
	return &List[T]{add: func(item T) error { return table.Row(cells(item)...) }, flush: table.Flush}
}

// Add writes one item, or buffers it until Flush.
func (l *List[T]) Add(item T) error {
	l.count++
	return l.add(item)
}

// Len returns how many items were added.
func (l *List[T]) Len() int64 { return l.count }

// Flush writes the items that are still buffered.
func (l *List[T]) Flush() error { return l.flush() }
