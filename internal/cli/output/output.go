// Package output writes results for people (tables and sentences) and for scripts
// (JSON lines), and escapes untrusted text for the terminal.
package output

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	"golang.org/x/term"

	"github.com/weirq/weir/internal/base/humanize"
)

// ErrClosed means that the reader closed the pipe, as `head` does.
var ErrClosed = errors.New("the output was closed")

// Printer writes to one stream. It keeps its first error, so callers may print
// several lines and call Err once. It is safe for concurrent use.
type Printer struct {
	mu  sync.Mutex
	w   io.Writer
	err error
}

// NewPrinter returns a Printer on w.
func NewPrinter(w io.Writer) *Printer { return &Printer{w: w} }

// Write passes b on unchanged.
func (p *Printer) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err != nil {
		return 0, p.err
	}
	n, err := p.w.Write(b)
	switch {
	case errors.Is(err, syscall.EPIPE):
		p.err = ErrClosed
	case err != nil:
		p.err = fmt.Errorf("write the output: %w", err)
	}
	return n, p.err
}

// Linef writes one line, made [humanize.Safe] after formatting.
func (p *Printer) Linef(format string, args ...any) {
	_, _ = io.WriteString(p, humanize.Safe(fmt.Sprintf(format, args...))+"\n")
}

// JSON writes v as one line of JSON.
func (p *Printer) JSON(v any) error { return newEncoder(p).Encode(v) }

// Err returns the first error of a write.
func (p *Printer) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

// IsTerminal reports whether the stream is a terminal.
func (p *Printer) IsTerminal() bool {
	f, ok := p.w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

func newEncoder(w io.Writer) *json.Encoder {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc
}
