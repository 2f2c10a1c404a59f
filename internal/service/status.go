package service

import (
	"cmp"
	"context"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/inspect/health"
)

type statusBackend interface {
	GetStatus(ctx context.Context) (weirtype.Status, error)
	Diagnose(ctx context.Context, request weirtype.DiagnoseRequest) ([]weirtype.HealthCheck, error)
}

// GetStatus returns the installation's state and the health checks that do not pass.
func (s *Service) GetStatus(ctx context.Context) (weirtype.Status, error) {
	if err := s.authorize(ctx, weirtype.RoleViewer); err != nil {
		return weirtype.Status{}, err
	}
	snapshot, err := health.ReadSnapshot(ctx, s.pool)
	if err != nil {
		return weirtype.Status{}, err
	}
	snapshot.Problems = health.ListProblems(snapshot)
	return snapshot.Status, nil
}

// Diagnose runs every health check and probe. It requires an operator, because it
// sends provider requests.
func (s *Service) Diagnose(ctx context.Context, request weirtype.DiagnoseRequest) ([]weirtype.HealthCheck, error) {
	if err := s.authorize(ctx, weirtype.RoleOperator); err != nil {
		return nil, err
	}
	if request.MaxTransactionAge < 0 {
		return nil, weirtype.Invalidf("the maximum transaction age must be positive, got %v", request.MaxTransactionAge)
	}
	results := health.Diagnose(ctx, s.pool, s.options.Drivers, cmp.Or(request.MaxTransactionAge, weirtype.DefaultMaxTransactionAge))
	return results, ctx.Err()
}
