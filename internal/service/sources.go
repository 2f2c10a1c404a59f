package service

import (
	"cmp"
	"context"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/discovery"
	"github.com/weirq/weir/internal/core/sourcestate"
)

type sourceBackend interface {
	RequestPass(ctx context.Context, request weirtype.PassRequest) error
	PauseSource(ctx context.Context, name string) (weirtype.SourceState, error)
	ResumeSource(ctx context.Context, name string) (weirtype.SourceState, error)
}

// RequestPass requests one pass outside the rotation and returns without waiting for it.
func (s *Service) RequestPass(ctx context.Context, request weirtype.PassRequest) error {
	if err := s.authorizeFilter(ctx, weirtype.RoleOperator, &request.Source, nil); err != nil {
		return err
	}
	return discovery.RequestPass(ctx, s.pool, request.Source, request.Query, request.Deep)
}

// PauseSource pauses a source and returns once no pass or retry is in progress.
func (s *Service) PauseSource(ctx context.Context, name string) (weirtype.SourceState, error) {
	if err := cmp.Or(s.authorizeFilter(ctx, weirtype.RoleOperator, &name, nil), s.checkSource(ctx, name)); err != nil {
		return weirtype.SourceState{}, err
	}
	return sourcestate.Pause(ctx, s.pool, name, nil)
}

// ResumeSource ends a pause.
func (s *Service) ResumeSource(ctx context.Context, name string) (weirtype.SourceState, error) {
	if err := cmp.Or(s.authorizeFilter(ctx, weirtype.RoleOperator, &name, nil), s.checkSource(ctx, name)); err != nil {
		return weirtype.SourceState{}, err
	}
	return sourcestate.Resume(ctx, s.pool, name)
}
