// Package parser extracts packages and findings from a scanner's report.
//
// It streams: memory grows with the distinct entries, not with the report. The
// members that identify a format can come last, so every format's reader receives
// its own top-level members during one pass, and the format is selected at the end.
package parser

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"maps"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Format names a report format.
type Format string

// The supported formats.
const (
	FormatSyft      Format = "syft-json"
	FormatGrype     Format = "grype-json"
	FormatCycloneDX Format = "cyclonedx-json"
	FormatSPDX      Format = "spdx-json"
	FormatTrivy     Format = "trivy-json"
	FormatSARIF     Format = "sarif"
)

// ErrUnsupported means that a report has none of the supported formats.
var ErrUnsupported = errors.New("the format is not Syft, CycloneDX, SPDX 2, Grype or Trivy JSON, or SARIF")

// MalformedError means that a report is truncated, invalid or over a limit. Reason
// never quotes the report, which may contain a secret.
type MalformedError struct{ Reason string }

func (e *MalformedError) Error() string { return e.Reason }

// formatReader reads one family of formats.
type formatReader interface {
	// listMembers returns the readers of its top-level members.
	listMembers() members
	// detectFormat returns "" unless the members that were read identify the format.
	detectFormat() Format
	// buildContents is called after the whole report has been read.
	buildContents() (Contents, error)
}

// Parse reads a whole report. Its error is [ErrUnsupported], a [*MalformedError], or the error of input.
func Parse(input io.Reader) (Contents, error) {
	decoder := newDecoder(transform.NewReader(input, unicode.BOMOverride(transform.Nop)))
	if decoder.PeekKind() != jsontext.KindBeginObject {
		if err := decoder.input.err; err != nil {
			return Contents{}, err
		}
		return Contents{}, ErrUnsupported
	}

	readers := []formatReader{newAnchoreReader(), newCycloneDXReader(), newSPDXReader(), newTrivyReader(), newSARIFReader()}
	// A member of another shape is an error only if its reader's format is selected.
	shapeErrors := make([]error, len(readers))
	topLevel := members{}
	for index, reader := range readers {
		maps.Copy(topLevel, reader.listMembers().deferShapeErrors(&shapeErrors[index]))
	}
	if err := topLevel.read(decoder); err != nil {
		return Contents{}, decoder.describeError(err)
	}

	for index, reader := range readers {
		format := reader.detectFormat()
		if format == "" {
			continue
		}
		if err := shapeErrors[index]; err != nil {
			return Contents{}, err
		}
		endOffset := decoder.InputOffset()
		if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
			return Contents{}, decoder.describeError(&MalformedError{Reason: fmt.Sprintf("data follows the JSON document at byte %d", endOffset)})
		}
		contents, err := reader.buildContents()
		if err != nil {
			return Contents{}, err
		}
		contents.Format, contents.Tool = format, Tool{sanitizeField(contents.Tool.Name), sanitizeField(contents.Tool.Version)}
		return contents, nil
	}
	return Contents{}, ErrUnsupported
}
