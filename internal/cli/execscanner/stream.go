package execscanner

import (
	"bytes"
	"encoding/hex"
	"hash"
	"io"
	"os"
)

// stream collects standard output or standard error. It stays in memory up to a
// limit, and then moves to a file that is created only at that point.
type stream struct {
	limit  int64
	create func() (*os.File, error)
	hash   hash.Hash

	size   int64
	memory bytes.Buffer
	file   *os.File
	// hasContent means that a byte other than white space was written.
	hasContent bool
}

func (s *stream) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	s.size += int64(len(p))
	if s.hash != nil {
		s.hash.Write(p)
	}
	s.hasContent = s.hasContent || len(bytes.TrimSpace(p)) > 0

	switch {
	case s.create == nil:
		return len(p), nil
	case s.size <= s.limit:
		return s.memory.Write(p)
	}
	if err := s.spill(); err != nil {
		return 0, err
	}
	return s.file.Write(p)
}

// spill makes sure that the stream is in a file.
func (s *stream) spill() (err error) {
	if s.file != nil {
		return nil
	}
	if s.file, err = s.create(); err != nil {
		return err
	}
	_, err = s.memory.WriteTo(s.file)
	return err
}

func (s *stream) newReader() *io.SectionReader {
	if s.file == nil {
		return io.NewSectionReader(bytes.NewReader(s.memory.Bytes()), 0, int64(s.memory.Len()))
	}
	return io.NewSectionReader(s.file, 0, s.size)
}

// copyTo writes the stream to w, unless that is nil.
func (s *stream) copyTo(w io.Writer) error {
	if w == nil || s.size == 0 {
		return nil
	}
	_, err := io.Copy(w, s.newReader())
	return err
}

func (s *stream) getChecksum() string { return hex.EncodeToString(s.hash.Sum(nil)) }
