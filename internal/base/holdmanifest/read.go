package holdmanifest

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"strconv"
	"strings"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/reflist"
)

// Reader reads one manifest, with any line ends, a byte order mark, blank lines or
// space around its lines. Invalid text returns a [*weirtype.Refusal].
type Reader struct {
	// Header is not known to be intact until Read has succeeded.
	Header weirtype.ManifestHeader

	lines      *bufio.Scanner
	lineNumber int
	sum        hash.Hash
	// line is the current one, which sum does not cover yet.
	line string
}

// NewReader reads the header of the manifest in r.
func NewReader(r io.Reader) (*Reader, error) {
	m := &Reader{lines: reflist.NewScanner(r), sum: sha256.New()}
	if err := m.readVersion(); err != nil {
		return nil, err
	}
	if err := m.readHeader(); err != nil {
		return nil, err
	}
	return m, nil
}

// Summarize checks that the manifest in r is intact, and returns its hash and counts.
func Summarize(r io.Reader) (weirtype.PlanSummary, error) {
	reader, err := NewReader(r)
	if err != nil {
		return weirtype.PlanSummary{}, err
	}
	return reader.Read(func(Entry) error { return nil })
}

// Read passes each entry to visit, and then verifies the checksums. The caller
// must discard the entries if it returns an error.
func (r *Reader) Read(visit func(Entry) error) (weirtype.PlanSummary, error) {
	var entries entryCounter
	for {
		if err := r.requireLine(); err != nil {
			return weirtype.PlanSummary{}, err
		}
		if strings.HasPrefix(r.line, "hash ") {
			return r.readTrailer(&entries)
		}
		entry, ok := parseEntry(r.line, r.Header.Action)
		if !ok {
			return weirtype.PlanSummary{}, r.rejectLine("a row: " + getColumns(r.Header.Action))
		}
		if err := entries.add(entry); err != nil {
			return weirtype.PlanSummary{}, errorf("line %d of the manifest: %v", r.lineNumber, err)
		}
		if err := visit(entry); err != nil {
			return weirtype.PlanSummary{}, err
		}
	}
}

func (r *Reader) readVersion() error {
	more, err := r.scanLine()
	key, value, _ := strings.Cut(r.line, " ")
	switch {
	case err != nil:
		return err
	case !more:
		return errorf("the manifest is empty; write one with `weir policy plan`")
	case key != magic:
		return errorf("this is not a Weir manifest, whose first line is %q; write one with `weir policy plan`", magic+" "+version)
	case value != version:
		return errorf("the manifest has format %.20q, and this Weir reads format %s; plan again with this Weir", value, version)
	}
	return nil
}

func (r *Reader) readHeader() (err error) {
	h := &r.Header
	if h.Installation, err = r.readField("installation"); err != nil {
		return err
	}
	if h.Source, err = r.readField("source"); err != nil {
		return err
	}
	if h.Platform, err = r.readField("platform"); err != nil {
		return err
	}
	if err := r.requireLine(); err != nil {
		return err
	}
	switch action, hash, _ := strings.Cut(r.line, " "); {
	case weirtype.PolicyAction(action) == weirtype.ActionHold && isHash(hash):
		h.Action, h.PolicyHash = weirtype.ActionHold, hash
	case weirtype.PolicyAction(action) == weirtype.ActionReactivate && isHash(hash):
		h.Action, h.Reverses = weirtype.ActionReactivate, hash
	default:
		return r.rejectLine(`"hold" or "reactivate" and a hash`)
	}
	if err := r.requireLine(); err != nil {
		return err
	}
	if r.line != "columns "+getColumns(h.Action) {
		return r.rejectLine("the list of columns")
	}
	return nil
}

func (r *Reader) readTrailer(entries *entryCounter) (weirtype.PlanSummary, error) {
	hash, err := r.verifyChecksum()
	if err != nil {
		return weirtype.PlanSummary{}, err
	}
	kept, err := r.readField("kept")
	if err != nil {
		return weirtype.PlanSummary{}, err
	}
	omitted := weirtype.OmittedRows{Skipped: map[string]int64{}}
	if omitted.Kept, err = strconv.ParseInt(kept, 10, 64); err != nil {
		return weirtype.PlanSummary{}, r.rejectLine("a count")
	}
	for {
		if err := r.requireLine(); err != nil {
			return weirtype.PlanSummary{}, err
		}
		if strings.HasPrefix(r.line, "end ") {
			break
		}
		var reason string
		var rows int64
		if _, err := fmt.Sscanf(r.line, "skipped %s %d", &reason, &rows); err != nil || !isWord(reason) || len(omitted.Skipped) == maxReasons {
			return weirtype.PlanSummary{}, r.rejectLine(`"skipped" or "end"`)
		}
		omitted.Skipped[reason] = rows
	}
	if _, err := r.verifyChecksum(); err != nil {
		return weirtype.PlanSummary{}, err
	}
	if more, err := r.scanLine(); err != nil {
		return weirtype.PlanSummary{}, err
	} else if more {
		return weirtype.PlanSummary{}, errorf("the manifest was edited: line %d follows its end; %s", r.lineNumber, remedy)
	}
	return entries.buildSummary(hash, r.Header, omitted), nil
}

const remedy = "use the file as it was written, or plan again"

// verifyChecksum checks that the current line holds the hash of the lines above it.
func (r *Reader) verifyChecksum() (string, error) {
	_, stated, _ := strings.Cut(r.line, " ")
	switch {
	case !isHash(stated):
		return "", r.rejectLine("a checksum")
	case stated != formatSum(r.sum):
		return "", errorf("the manifest was edited: the lines above line %d no longer have the checksum written there; %s", r.lineNumber, remedy)
	}
	return stated, nil
}

// readField reads a line of key and one word.
func (r *Reader) readField(key string) (string, error) {
	if err := r.requireLine(); err != nil {
		return "", err
	}
	value, ok := strings.CutPrefix(r.line, key+" ")
	if !ok || !isWord(value) {
		return "", r.rejectLine(fmt.Sprintf("%q and its value", key))
	}
	return value, nil
}

// rejectLine rejects the current line. The error does not quote it, since it is untrusted text.
func (r *Reader) rejectLine(expected string) error {
	lineNumber := r.lineNumber
	if err := r.requireLine(); err != nil {
		return err
	}
	return errorf("the manifest was edited or damaged: line %d should be %s; %s", lineNumber, expected, remedy)
}

// requireLine moves to a line that must exist.
func (r *Reader) requireLine() error {
	more, err := r.scanLine()
	if err == nil && !more {
		return errorf("the manifest is truncated at line %d; copy it again, or plan again", r.lineNumber)
	}
	return err
}

// scanLine moves to the next line that is not blank.
func (r *Reader) scanLine() (more bool, err error) {
	if r.line != "" {
		r.sum.Write([]byte(r.line + "\n"))
	}
	r.line = ""
	for r.line == "" && r.lines.Scan() {
		r.lineNumber++
		r.line = string(bytes.TrimSpace(r.lines.Bytes()))
	}
	switch err := r.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return false, errorf("this is not a Weir manifest: line %d is too long", r.lineNumber+1)
	case err != nil:
		return false, fmt.Errorf("read the manifest: %w", err)
	}
	return r.line != "", nil
}
