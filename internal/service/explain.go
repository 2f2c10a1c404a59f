package service

import (
	"context"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/inspect/explain"
)

type explainBackend interface {
	Explain(ctx context.Context, target string) (weirtype.Explanation, error)
	SearchTargets(ctx context.Context, request weirtype.SearchRequest) (weirtype.SearchPage, error)
}

// Explain returns a target's history. Only an operator gets a scanner's stderr, which can contain secrets.
func (s *Service) Explain(ctx context.Context, target string) (weirtype.Explanation, error) {
	scope, err := s.authorizeScope(ctx, weirtype.RoleViewer)
	if err != nil {
		return weirtype.Explanation{}, err
	}
	_, operatorErr := s.authorizeScope(ctx, weirtype.RoleOperator)
	return explain.Explain(ctx, s.pool, target, explain.Options{IncludeStderr: operatorErr == nil, Scope: scope})
}

// SearchTargets returns one page of the targets, tags and digests that match a text.
func (s *Service) SearchTargets(ctx context.Context, request weirtype.SearchRequest) (weirtype.SearchPage, error) {
	scope, err := s.authorizeScope(ctx, weirtype.RoleViewer)
	if err != nil {
		return weirtype.SearchPage{}, err
	}
	return explain.Search(ctx, s.pool, request, scope)
}
