package execscanner

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

// maxPipeBytes is the maximum capacity of a pipe.
const maxPipeBytes = 1 << 20

// pipe carries one of a command's streams to a writer. The command never holds
// the output file itself, because it might ignore a failed write and exit 0.
type pipe struct {
	child  *os.File
	reader *os.File
	done   chan struct{}
	err    error
	// truncated means that a process still had the pipe open when finish was called.
	truncated bool
}

// newPipe starts copying to w, and calls onError if w rejects a write.
func newPipe(w io.Writer, onError func()) (*pipe, error) {
	reader, child, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := &pipe{child: child, reader: reader, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		defer reader.Close()
		if p.err = p.copyTo(w); p.err != nil {
			onError()
		}
	}()
	return p, nil
}

func (p *pipe) copyTo(w io.Writer) error {
	// A small first read avoids allocating a copy buffer for a command without output.
	_, err := io.CopyN(w, p.reader, 512)
	if err == nil {
		_, err = io.Copy(w, p.reader)
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return p.copyBuffered(w)
	}
	return err
}

// copyBuffered copies what is in the pipe now, without waiting for more.
func (p *pipe) copyBuffered(w io.Writer) error {
	raw, err := p.reader.SyscallConn()
	if err != nil {
		return err
	}
	var byteCount int
	var atEOF bool
	buffer := make([]byte, maxPipeBytes)
	if err := raw.Control(func(fd uintptr) {
		byteCount, _ = syscall.Read(int(fd), buffer)
		nextCount, _ := syscall.Read(int(fd), make([]byte, 1)) // -1 with EAGAIN while a writer remains
		atEOF = nextCount == 0
	}); err != nil {
		return err
	}
	p.truncated = !atEOF
	if byteCount > 0 {
		_, err = w.Write(buffer[:byteCount])
	}
	return err
}

// waitForEOF waits for the end of the stream, or for the deadline.
func (p *pipe) waitForEOF(deadline time.Time) {
	select {
	case <-p.done:
	case <-time.After(time.Until(deadline)):
	}
}

// finish copies the rest, even if a daemon that left the process group keeps the
// pipe open.
func (p *pipe) finish() error {
	_ = p.reader.SetReadDeadline(time.Now()) // fails once the stream has ended
	<-p.done
	return p.err
}
