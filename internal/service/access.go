package service

import (
	"context"
	"slices"
	"strings"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
)

// authorize returns an error that wraps [weirtype.ErrForbidden] unless the caller's role
// covers role. It rejects a token that has a scope: an operation that applies the scope
// calls authorizeScope or authorizeFilter instead.
func (s *Service) authorize(ctx context.Context, role weirtype.Role) error {
	if s.options.Direct {
		return nil
	}
	return auth.GetPrincipal(ctx).Require(role)
}

// authorizeScope checks the caller's role and returns the scope that the operation must apply.
func (s *Service) authorizeScope(ctx context.Context, role weirtype.Role) (weirtype.Scope, error) {
	if s.options.Direct {
		return weirtype.Scope{}, nil
	}
	caller := auth.GetPrincipal(ctx)
	return caller.Scope, caller.RequireRole(role)
}

// authorizeFilter checks the caller's role and restricts *source and *scanner to the
// caller's scope. A nil pointer means that the operation has no such filter, so it
// rejects a token that is limited by it.
func (s *Service) authorizeFilter(ctx context.Context, role weirtype.Role, source, scanner *string) error {
	scope, err := s.authorizeScope(ctx, role)
	if err != nil {
		return err
	}
	if (source == nil && len(scope.Sources) > 0) || (scanner == nil && len(scope.Scanners) > 0) {
		return s.authorize(ctx, role)
	}
	if err := restrictName("source", source, scope.Sources); err != nil {
		return err
	}
	return restrictName("scanner", scanner, scope.Scanners)
}

// restrictName requires *name to be in allowed, unless that is empty. An empty *name becomes the only allowed name.
func restrictName(kind string, name *string, allowed []string) error {
	switch {
	case len(allowed) == 0, slices.Contains(allowed, *name):
		return nil
	case *name != "":
		return weirtype.Forbiddenf("the %s %.200q is outside the token's scope; expected one of: %s", kind, *name, strings.Join(allowed, ", "))
	case len(allowed) > 1:
		return weirtype.Forbiddenf("the token is limited to several %ss; name one of: %s", kind, strings.Join(allowed, ", "))
	}
	*name = allowed[0]
	return nil
}
