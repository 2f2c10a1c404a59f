package service

import (
	"context"
	"iter"
	"slices"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
)

type tokenBackend interface {
	CreateToken(ctx context.Context, request weirtype.TokenRequest) (weirtype.IssuedToken, error)
	ListTokens(ctx context.Context) iter.Seq2[weirtype.Token, error]
	RevokeToken(ctx context.Context, token string) (weirtype.Token, error)
	CreateLoginLink(ctx context.Context, request weirtype.LoginLinkRequest) (weirtype.LoginLink, error)
	RevokeLogins(ctx context.Context) (weirtype.RevokedLogins, error)
}

// CreateToken creates a token and returns its secret.
func (s *Service) CreateToken(ctx context.Context, request weirtype.TokenRequest) (weirtype.IssuedToken, error) {
	if err := s.authorize(ctx, weirtype.RoleOperator); err != nil {
		return weirtype.IssuedToken{}, err
	}
	request.Scanners = slices.Compact(slices.Sorted(slices.Values(request.Scanners)))
	request.Sources = slices.Compact(slices.Sorted(slices.Values(request.Sources)))
	if err := s.checkScope(ctx, request.Scope); err != nil {
		return weirtype.IssuedToken{}, err
	}
	return auth.CreateToken(ctx, s.pool, request)
}

func (s *Service) checkScope(ctx context.Context, scope weirtype.Scope) error {
	if slices.Contains(scope.Scanners, "") || slices.Contains(scope.Sources, "") {
		return weirtype.Invalidf("the token's scope has an empty scanner or source name")
	}
	for _, name := range scope.Scanners {
		if err := s.checkScanner(ctx, name); err != nil {
			return err
		}
	}
	for _, name := range scope.Sources {
		if err := s.checkSource(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// ListTokens yields every token, revoked ones too, oldest first.
func (s *Service) ListTokens(ctx context.Context) iter.Seq2[weirtype.Token, error] {
	if err := s.authorize(ctx, weirtype.RoleOperator); err != nil {
		return yieldError[weirtype.Token](err)
	}
	return auth.ListTokens(ctx, s.pool)
}

// RevokeToken revokes the token with that id, name or secret.
func (s *Service) RevokeToken(ctx context.Context, token string) (weirtype.Token, error) {
	if err := s.authorize(ctx, weirtype.RoleOperator); err != nil {
		return weirtype.Token{}, err
	}
	return auth.RevokeToken(ctx, s.pool, token)
}

// CreateLoginLink creates a link that logs one browser in.
func (s *Service) CreateLoginLink(ctx context.Context, request weirtype.LoginLinkRequest) (weirtype.LoginLink, error) {
	if err := s.authorize(ctx, weirtype.RoleOperator); err != nil {
		return weirtype.LoginLink{}, err
	}
	link, err := auth.CreateLink(ctx, s.pool, request.ServerURL, request.Role, request.Name)
	return weirtype.LoginLink{URL: link}, err
}

// RevokeLogins ends every browser session and unused login link.
func (s *Service) RevokeLogins(ctx context.Context) (weirtype.RevokedLogins, error) {
	if err := s.authorize(ctx, weirtype.RoleOperator); err != nil {
		return weirtype.RevokedLogins{}, err
	}
	count, err := auth.RevokeLogins(ctx, s.pool)
	return weirtype.RevokedLogins{Logins: count}, err
}
