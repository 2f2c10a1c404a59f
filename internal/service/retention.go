package service

import (
	"context"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/prune"
	"github.com/weirq/weir/internal/core/retention"
)

type retentionBackend interface {
	Prune(ctx context.Context, request weirtype.PruneRequest) (weirtype.PruneResult, error)
	GetStorage(ctx context.Context) (weirtype.Storage, error)
}

// Prune deletes old results, reports, index entries, and tag and pin history.
func (s *Service) Prune(ctx context.Context, request weirtype.PruneRequest) (weirtype.PruneResult, error) {
	if err := s.authorize(ctx, weirtype.RoleOperator); err != nil {
		return weirtype.PruneResult{}, err
	}
	if request.OlderThan < 0 {
		return weirtype.PruneResult{}, weirtype.Invalidf("the minimum age must not be negative, got %s", request.OlderThan)
	}
	return prune.Run(ctx, s.pool, s.archive, request)
}

// GetStorage returns the installation's size and growth.
func (s *Service) GetStorage(ctx context.Context) (weirtype.Storage, error) {
	if err := s.authorize(ctx, weirtype.RoleViewer); err != nil {
		return weirtype.Storage{}, err
	}
	return retention.GetStorage(ctx, s.pool)
}
