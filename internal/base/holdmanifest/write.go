package holdmanifest

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/weirq/weir/client/weirtype"
)

// Writer writes one manifest. What it has written is rejected by every reader until
// Close has succeeded.
type Writer struct {
	out     *bufio.Writer
	sum     hash.Hash
	header  weirtype.ManifestHeader
	counter entryCounter
	line    []byte
}

// NewWriter starts a manifest on w.
func NewWriter(w io.Writer, h weirtype.ManifestHeader) *Writer {
	m := &Writer{out: bufio.NewWriterSize(w, 64<<10), sum: sha256.New(), header: h}
	m.writeField(magic, version)
	m.writeField("installation", h.Installation)
	m.writeField("source", h.Source)
	m.writeField("platform", h.Platform)
	m.writeField(string(h.Action), cmp.Or(h.Reverses, h.PolicyHash))
	m.writeField("columns", getColumns(h.Action))
	return m
}

// Add writes an entry, whose id is above that of the one before.
func (w *Writer) Add(e Entry) error {
	if err := w.counter.add(e); err != nil {
		return err
	}
	w.line = fmt.Appendf(w.line[:0], "%d %s %s ", e.ID, e.Kind, e.Status)
	w.line = append(e.UpdatedAt.UTC().AppendFormat(w.line, timeLayout), ' ')
	if w.header.Action == weirtype.ActionReactivate {
		w.line = append(strconv.AppendInt(w.line, e.Event, 10), ' ')
	}
	w.line = append(strconv.AppendQuoteToASCII(w.line, e.Query), '\n')
	w.sum.Write(w.line)
	_, err := w.out.Write(w.line)
	return err
}

// Close ends the manifest.
func (w *Writer) Close(omitted weirtype.OmittedRows) (weirtype.PlanSummary, error) {
	hash := formatSum(w.sum)
	w.writeField("hash", hash)
	w.writeField("kept", fmt.Sprint(omitted.Kept))
	for _, reason := range slices.Sorted(maps.Keys(omitted.Skipped)) {
		w.writeField("skipped", fmt.Sprintf("%s %d", reason, omitted.Skipped[reason]))
	}
	w.writeField("end", formatSum(w.sum))
	return w.counter.buildSummary(hash, w.header, omitted), w.out.Flush()
}

// writeField leaves an error to the next Add or Close, because bufio.Writer retains it.
func (w *Writer) writeField(key, value string) {
	fmt.Fprintln(io.MultiWriter(w.sum, w.out), key, value)
}

func formatSum(sum hash.Hash) string { return hex.EncodeToString(sum.Sum(nil)) }
