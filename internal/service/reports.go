package service

import (
	"cmp"
	"context"
	"io"
	"iter"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/retention"
	"github.com/weirq/weir/queries"
)

type reportBackend interface {
	UploadReport(ctx context.Context, lease weirtype.Lease, content io.Reader, size int64) (weirtype.StoredReport, error)
	CopyInput(ctx context.Context, output io.Writer, lease weirtype.Lease) error
	CopyReport(ctx context.Context, output io.Writer, sha256 string) error
	ListReports(ctx context.Context, filter weirtype.ReportFilter) iter.Seq2[weirtype.ImageReport, error]
}

// UploadReport stores content under a live claim. size is its length, or -1 if that is unknown.
func (s *Service) UploadReport(ctx context.Context, lease weirtype.Lease, content io.Reader, size int64) (weirtype.StoredReport, error) {
	if err := s.authorizeLeases(ctx, []weirtype.Lease{lease}, getLeaseID); err != nil {
		return weirtype.StoredReport{}, err
	}
	if _, err := s.queue.CheckLease(ctx, lease); err != nil {
		return weirtype.StoredReport{}, err
	}
	stored, err := s.archive.Upload(ctx, content, size)
	return weirtype.StoredReport{SHA256: stored.SHA256, Size: stored.Size}, err
}

// CopyInput writes the input report of a chained scanner's live claim to output.
func (s *Service) CopyInput(ctx context.Context, output io.Writer, lease weirtype.Lease) error {
	if err := s.authorizeLeases(ctx, []weirtype.Lease{lease}, getLeaseID); err != nil {
		return err
	}
	inputSHA256, err := s.queue.CheckLease(ctx, lease)
	if err != nil {
		return err
	}
	if inputSHA256 == "" {
		return &weirtype.InvalidError{Reason: "the claim has no input, because the config gives its scanner none", Err: weirtype.ErrReportNotFound}
	}
	input, err := s.archive.FindIntact(ctx, inputSHA256)
	if err != nil {
		return err
	}
	return s.archive.Copy(ctx, output, input)
}

// CopyReport writes a report's bytes to output. After an error, discard what was written.
func (s *Service) CopyReport(ctx context.Context, output io.Writer, sha256 string) error {
	scope, err := s.authorizeScope(ctx, weirtype.RoleAuditor)
	if err = cmp.Or(err, weirtype.CheckReportSHA256(sha256)); err != nil {
		return err
	}
	stored, err := s.archive.FindInScope(ctx, sha256, scope)
	if err != nil {
		return err
	}
	return s.archive.Copy(ctx, output, stored)
}

// ListReports yields each scanner's last successful scan of the images that filter selects.
func (s *Service) ListReports(ctx context.Context, filter weirtype.ReportFilter) iter.Seq2[weirtype.ImageReport, error] {
	if err := s.authorizeFilter(ctx, weirtype.RoleViewer, &filter.Source, &filter.Scanner); err != nil {
		return yieldError[weirtype.ImageReport](err)
	}
	if err := cmp.Or(s.checkSource(ctx, filter.Source), s.checkScanner(ctx, filter.Scanner)); err != nil {
		return yieldError[weirtype.ImageReport](err)
	}
	reports, err := s.archive.List(ctx, filter)
	if err == nil && !filter.AsOf.IsZero() {
		err = retention.CheckHistory(ctx, queries.New(s.pool), filter.AsOf)
	}
	if err != nil {
		return yieldError[weirtype.ImageReport](err)
	}
	return func(yield func(weirtype.ImageReport, error) bool) {
		for _, report := range reports {
			if !yield(report, nil) {
				return
			}
		}
	}
}
