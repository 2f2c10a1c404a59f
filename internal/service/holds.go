package service

import (
	"cmp"
	"context"
	"io"
	"iter"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
	"github.com/weirq/weir/internal/core/hold"
)

type holdBackend interface {
	Plan(ctx context.Context, w io.Writer, request weirtype.PlanRequest) (weirtype.PlanSummary, error)
	Apply(ctx context.Context, manifest io.Reader, options weirtype.ApplyOptions) (weirtype.ApplyOutcome, error)
	ListPolicyRecords(ctx context.Context, source string) iter.Seq2[weirtype.PolicyRecord, error]
	GetPolicyPage(ctx context.Context, source string, page weirtype.PageRequest) (weirtype.Page[weirtype.PolicyRecord], error)
	GetPolicyDetail(ctx context.Context, hash string) (weirtype.PolicyDetail, error)
}

// Plan writes the manifest of a hold or a reactivation to w.
func (s *Service) Plan(ctx context.Context, w io.Writer, request weirtype.PlanRequest) (weirtype.PlanSummary, error) {
	if err := cmp.Or(s.authorize(ctx, weirtype.RoleOperator), request.Validate(), s.checkSource(ctx, request.Source)); err != nil {
		return weirtype.PlanSummary{}, err
	}
	return hold.Plan(ctx, s.pool, w, request)
}

// Apply moves all of a manifest's rows or none. The audit trail names the
// authenticated caller, if there is one, before options.Actor.
func (s *Service) Apply(ctx context.Context, manifest io.Reader, options weirtype.ApplyOptions) (weirtype.ApplyOutcome, error) {
	if err := s.authorize(ctx, weirtype.RoleOperator); err != nil {
		return weirtype.ApplyOutcome{}, err
	}
	if !s.options.Direct {
		actor := auth.GetPrincipal(ctx).Name
		if options.Actor != "" {
			actor += " for " + options.Actor
		}
		options.Actor = actor
	}
	return hold.Apply(ctx, s.pool, s.options.ApplyDispatcher, manifest, options)
}

// ListPolicyRecords yields the applied manifests, oldest first.
func (s *Service) ListPolicyRecords(ctx context.Context, source string) iter.Seq2[weirtype.PolicyRecord, error] {
	if err := cmp.Or(s.authorizeFilter(ctx, weirtype.RoleViewer, &source, nil), s.checkSource(ctx, source)); err != nil {
		return yieldError[weirtype.PolicyRecord](err)
	}
	return hold.ListRecords(ctx, s.pool, source)
}

// GetPolicyPage returns one page of the applied manifests, newest first.
func (s *Service) GetPolicyPage(ctx context.Context, source string, page weirtype.PageRequest) (weirtype.Page[weirtype.PolicyRecord], error) {
	if err := cmp.Or(s.authorizeFilter(ctx, weirtype.RoleViewer, &source, nil), s.checkSource(ctx, source)); err != nil {
		return weirtype.Page[weirtype.PolicyRecord]{}, err
	}
	return hold.GetRecordPage(ctx, s.pool, source, page)
}

// GetPolicyDetail returns the audit record of the manifest with that hash.
func (s *Service) GetPolicyDetail(ctx context.Context, hash string) (weirtype.PolicyDetail, error) {
	if err := s.authorize(ctx, weirtype.RoleViewer); err != nil {
		return weirtype.PolicyDetail{}, err
	}
	return hold.GetDetail(ctx, s.pool, hash)
}
