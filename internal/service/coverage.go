package service

import (
	"cmp"
	"context"
	"io"
	"iter"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/inspect/coverage"
	"github.com/weirq/weir/internal/inspect/summary"
)

type coverageBackend interface {
	ListCoverage(ctx context.Context, filter weirtype.CoverageFilter) iter.Seq2[weirtype.CoverageLine, error]
	GetCoverageSummary(ctx context.Context, filter weirtype.CoverageFilter) (weirtype.CoverageSummary, error)
	WriteCoverageBundle(ctx context.Context, output io.Writer, filter weirtype.CoverageFilter) (weirtype.BundleSummary, error)
}

// ListCoverage yields the lines of a coverage report.
func (s *Service) ListCoverage(ctx context.Context, filter weirtype.CoverageFilter) iter.Seq2[weirtype.CoverageLine, error] {
	scope, err := s.checkCoverageFilter(ctx, weirtype.RoleViewer, filter)
	if err != nil {
		return yieldError[weirtype.CoverageLine](err)
	}
	return coverage.ListLines(ctx, s.pool, filter, scope)
}

// GetCoverageSummary aggregates a coverage report.
func (s *Service) GetCoverageSummary(ctx context.Context, filter weirtype.CoverageFilter) (weirtype.CoverageSummary, error) {
	scope, err := s.checkCoverageFilter(ctx, weirtype.RoleViewer, filter)
	if err != nil {
		return weirtype.CoverageSummary{}, err
	}
	return coverage.Summarize(ctx, s.pool, filter, scope)
}

// WriteCoverageBundle streams a ZIP file with a coverage report and its scans' reports.
func (s *Service) WriteCoverageBundle(ctx context.Context, output io.Writer, filter weirtype.CoverageFilter) (weirtype.BundleSummary, error) {
	scope, err := s.checkCoverageFilter(ctx, weirtype.RoleAuditor, filter)
	if err != nil {
		return weirtype.BundleSummary{}, err
	}
	return coverage.WriteBundle(ctx, output, s.pool, s.archive, filter, scope)
}

// GetCachedCoverageSummary returns a recent unfiltered summary, for callers that poll.
// For a large queue it is the stored one, or nil until a node has computed that.
func (s *Service) GetCachedCoverageSummary(ctx context.Context) (*weirtype.CoverageSummary, error) {
	if err := s.authorize(ctx, weirtype.RoleViewer); err != nil {
		return nil, err
	}
	return summary.GetCoverage(ctx, s.pool)
}

// checkCoverageFilter checks the caller's role and the filter's names, and returns the caller's scope.
func (s *Service) checkCoverageFilter(ctx context.Context, role weirtype.Role, filter weirtype.CoverageFilter) (weirtype.Scope, error) {
	scope, err := s.authorizeScope(ctx, role)
	if err == nil && filter.Source != "" {
		err = cmp.Or(restrictName("source", &filter.Source, scope.Sources), s.checkSource(ctx, filter.Source))
	}
	if err == nil && filter.Scanner != "" {
		err = cmp.Or(restrictName("scanner", &filter.Scanner, scope.Scanners), s.checkScanner(ctx, filter.Scanner))
	}
	if err == nil {
		err = s.checkCluster(ctx, filter.Cluster)
	}
	return scope, err
}
