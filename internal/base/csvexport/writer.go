package csvexport

import (
	"encoding/csv"
	"io"
	"strings"

	"github.com/weirq/weir/client/weirtype"
)

// Writer writes items as CSV that is safe to open in a spreadsheet. The header has the names of their JSON fields.
type Writer[Item any] struct {
	output    *csv.Writer
	listCells func(Item) []string
}

func newWriter[Item any](output io.Writer, header []string, listCells func(Item) []string) *Writer[Item] {
	w := &Writer[Item]{output: csv.NewWriter(output), listCells: listCells}
	_ = w.output.Write(header) // Flush returns the error
	return w
}

// Add writes one item, or buffers it until Flush.
func (w *Writer[Item]) Add(item Item) error {
	cells := w.listCells(item)
	for index, cell := range cells {
		cells[index] = EscapeFormula(cell)
	}
	return w.output.Write(cells)
}

// Flush writes the buffered items.
func (w *Writer[Item]) Flush() error {
	w.output.Flush()
	return w.output.Error()
}

// NewPackageWriter returns a Writer of packages.
func NewPackageWriter(output io.Writer) *Writer[weirtype.Package] {
	header := []string{"repository", "tags", "digest", "image_platform", "name", "version", "type", "purl", "source"}
	return newWriter(output, header, func(p weirtype.Package) []string {
		return []string{p.Repository, strings.Join(p.Tags, " "), p.Digest, p.ImagePlatform, p.Name, p.Version, p.Type, p.PURL, p.Source}
	})
}

// NewFindingWriter returns a Writer of findings.
func NewFindingWriter(output io.Writer) *Writer[weirtype.Finding] {
	header := []string{
		"repository", "tags", "digest", "image_platform", "scanner", "id", "aliases", "severity", "package", "version", "fixed_version",
		"first_seen_at", "type", "purl", "source",
	}
	return newWriter(output, header, func(f weirtype.Finding) []string {
		return []string{
			f.Repository, strings.Join(f.Tags, " "), f.Digest, f.ImagePlatform, f.Scanner, f.ID, strings.Join(f.Aliases, " "), string(f.Severity),
			f.Package, f.Version, f.FixedVersion, formatTimeCell(&f.FirstSeenAt), f.Type, f.PURL, f.Source,
		}
	})
}

// NewDiffWriter returns a Writer of the changes between two images.
func NewDiffWriter(output io.Writer) *Writer[weirtype.DiffChange] {
	header := []string{"change", "kind", "image_platform", "package", "version", "type", "purl", "scanner", "id", "severity", "fixed_version"}
	return newWriter(output, header, func(c weirtype.DiffChange) []string {
		return []string{c.Change, c.Kind, c.ImagePlatform, c.Package, c.Version, c.Type, c.PURL, c.Scanner, c.ID, string(c.Severity), c.FixedVersion}
	})
}
