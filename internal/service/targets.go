package service

import (
	"cmp"
	"context"
	"iter"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
)

type targetBackend interface {
	ListTargets(ctx context.Context, filter weirtype.TargetFilter) iter.Seq2[weirtype.Target, error]
	GetTargetPage(ctx context.Context, filter weirtype.TargetFilter, page weirtype.PageRequest) (weirtype.Page[weirtype.Target], error)
	Rescan(ctx context.Context, request weirtype.RescanRequest) (weirtype.RescanResult, error)
}

// ListTargets yields every matching row, by id.
func (s *Service) ListTargets(ctx context.Context, filter weirtype.TargetFilter) iter.Seq2[weirtype.Target, error] {
	if err := s.checkTargetFilter(ctx, weirtype.RoleViewer, &filter); err != nil {
		return yieldError[weirtype.Target](err)
	}
	return queue.ListTargets(ctx, s.pool, filter)
}

// GetTargetPage returns one page of the matching rows, by id.
func (s *Service) GetTargetPage(ctx context.Context, filter weirtype.TargetFilter, page weirtype.PageRequest) (weirtype.Page[weirtype.Target], error) {
	if err := s.checkTargetFilter(ctx, weirtype.RoleViewer, &filter); err != nil {
		return weirtype.Page[weirtype.Target]{}, err
	}
	return queue.GetTargetPage(ctx, s.pool, filter, page)
}

// Rescan requeues done, failed or deferred rows or, with request.DryRun, counts them.
func (s *Service) Rescan(ctx context.Context, request weirtype.RescanRequest) (weirtype.RescanResult, error) {
	if err := cmp.Or(s.checkTargetFilter(ctx, weirtype.RoleOperator, &request.TargetFilter), request.Validate()); err != nil {
		return weirtype.RescanResult{}, err
	}
	return queue.Rescan(ctx, s.pool, request)
}

// checkTargetFilter authorizes the caller, restricts filter to the caller's scope and validates it.
func (s *Service) checkTargetFilter(ctx context.Context, role weirtype.Role, filter *weirtype.TargetFilter) error {
	if err := s.authorizeFilter(ctx, role, &filter.Source, &filter.Scanner); err != nil {
		return err
	}
	return cmp.Or(filter.Validate(), s.checkSource(ctx, filter.Source), s.checkScanner(ctx, filter.Scanner))
}
