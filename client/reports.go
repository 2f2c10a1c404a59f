package client

import (
	"context"
	"io"
	"iter"

	"github.com/weirq/weir/client/weirtype"
)

type (
	// StoredReport is a report's SHA256 and Size.
	StoredReport = weirtype.StoredReport
	// ReportFilter selects the scans of one tag, digest or external target.
	ReportFilter = weirtype.ReportFilter
	// ImageReport is one scanner's last successful scan of an image.
	ImageReport = weirtype.ImageReport
)

// The errors of stored reports.
var (
	// ErrReportNotFound means that no such report is stored.
	ErrReportNotFound = weirtype.ErrReportNotFound
	// ErrReportDamaged means that a report's bytes are missing or do not match its SHA-256.
	ErrReportDamaged = weirtype.ErrReportDamaged
	// ErrReportTooLarge means that a report exceeds reports.max_size.
	ErrReportTooLarge = weirtype.ErrReportTooLarge
)

// UploadReport stores content under a live claim or reservation, or returns [ErrLeaseLost].
// Pass its SHA256 as the ReportSHA256 of an [Ack] within a day. A [Handler] calls Job.WriteReport instead.
func (c *Client) UploadReport(ctx context.Context, lease Lease, content io.Reader) (StoredReport, error) {
	return c.backend.UploadReport(ctx, lease, content, -1)
}

// CopyInput writes the input report of a chained scanner's live claim to output. After
// an error, discard what was written. A [Handler] calls Job.OpenInput instead.
func (c *Client) CopyInput(ctx context.Context, output io.Writer, lease Lease) error {
	return c.backend.CopyInput(ctx, output, lease)
}

// ListReports yields each scanner's last successful scan of the images that filter selects.
func (c *Client) ListReports(ctx context.Context, filter ReportFilter) iter.Seq2[ImageReport, error] {
	return c.backend.ListReports(ctx, filter)
}

// CopyReport writes the report with that SHA-256 to output. The bytes are verified as
// they are read, so after an error, discard what was written.
func (c *Client) CopyReport(ctx context.Context, output io.Writer, sha256 string) error {
	return c.backend.CopyReport(ctx, output, sha256)
}
