package service

import (
	"context"
	"io"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/pin"
)

type enqueueBackend interface {
	Enqueue(ctx context.Context, targets []string, options weirtype.EnqueueOptions) (weirtype.Enqueued, error)
	ImportTargets(ctx context.Context, list io.Reader, options weirtype.ImportOptions) (weirtype.Enqueued, error)
	Unpin(ctx context.Context, request weirtype.UnpinRequest) (weirtype.Unpinned, error)
}

// Enqueue adds all targets or, on an error, none.
func (s *Service) Enqueue(ctx context.Context, targets []string, options weirtype.EnqueueOptions) (weirtype.Enqueued, error) {
	if err := s.authorizeFilter(ctx, weirtype.RoleCI, &options.Source, nil); err != nil {
		return weirtype.Enqueued{}, err
	}
	result, err := s.enqueuer.Enqueue(ctx, targets, options)
	if result.New > 0 {
		s.queue.NotifyLocal()
	}
	return result, err
}

// EnqueueTx is Enqueue inside the caller's transaction.
func (s *Service) EnqueueTx(ctx context.Context, tx pgx.Tx, targets []string, options weirtype.EnqueueOptions) (weirtype.Enqueued, error) {
	if err := s.authorizeFilter(ctx, weirtype.RoleCI, &options.Source, nil); err != nil {
		return weirtype.Enqueued{}, err
	}
	return s.enqueuer.EnqueueTx(ctx, tx, targets, options)
}

// ImportTargets is Enqueue for a list or table of any length. It holds a transaction while it reads list.
func (s *Service) ImportTargets(ctx context.Context, list io.Reader, options weirtype.ImportOptions) (weirtype.Enqueued, error) {
	if err := s.authorizeFilter(ctx, weirtype.RoleCI, &options.Source, nil); err != nil {
		return weirtype.Enqueued{}, err
	}
	return s.enqueuer.Import(ctx, list, options)
}

// Unpin ends the pins that enqueueing created for digests.
func (s *Service) Unpin(ctx context.Context, request weirtype.UnpinRequest) (weirtype.Unpinned, error) {
	if err := s.authorizeFilter(ctx, weirtype.RoleOperator, &request.Source, nil); err != nil {
		return weirtype.Unpinned{}, err
	}
	if err := s.checkSource(ctx, request.Source); err != nil {
		return weirtype.Unpinned{}, err
	}
	return pin.Unpin(ctx, s.pool, request.Source, request.Targets)
}
