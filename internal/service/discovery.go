package service

import (
	"context"
	"iter"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/discovery"
)

type discoveryBackend interface {
	ListPasses(ctx context.Context, filter weirtype.PassFilter) iter.Seq2[weirtype.Pass, error]
	ListRetries(ctx context.Context, filter weirtype.RetryFilter) iter.Seq2[weirtype.PageRetry, error]
}

// ListPasses yields the matching passes, oldest first.
func (s *Service) ListPasses(ctx context.Context, filter weirtype.PassFilter) iter.Seq2[weirtype.Pass, error] {
	if err := s.authorizeFilter(ctx, weirtype.RoleViewer, &filter.Source, nil); err != nil {
		return yieldError[weirtype.Pass](err)
	}
	if err := s.checkSource(ctx, filter.Source); err != nil {
		return yieldError[weirtype.Pass](err)
	}
	return discovery.ListPasses(ctx, s.pool, filter)
}

// ListRetries yields discovery's matching retry work, oldest first.
func (s *Service) ListRetries(ctx context.Context, filter weirtype.RetryFilter) iter.Seq2[weirtype.PageRetry, error] {
	if err := s.authorizeFilter(ctx, weirtype.RoleViewer, &filter.Source, nil); err != nil {
		return yieldError[weirtype.PageRetry](err)
	}
	if err := s.checkSource(ctx, filter.Source); err != nil {
		return yieldError[weirtype.PageRetry](err)
	}
	return discovery.ListRetries(ctx, s.pool, filter)
}
