// Package auth identifies HTTP callers and stores their roles and scopes.
//
// The database is queried on every request, so a revocation applies on all nodes
// as soon as it commits. It stores only hashes: a secret is returned once, when it
// is created.
package auth

import (
	"context"

	"github.com/weirq/weir/client/weirtype"
)

// Principal is the caller of a request.
type Principal struct {
	// Name is for the audit trail: "token:NAME", or "login:NAME" after a login link.
	Name  string
	Role  weirtype.Role
	Scope weirtype.Scope

	credentialID int64
	// tokenID is the token that the caller sent or logged in with, or 0.
	tokenID int64
}

// Require returns an error that wraps [weirtype.ErrForbidden] unless p's role covers role and p has no scope.
func (p Principal) Require(role weirtype.Role) error {
	if err := p.RequireRole(role); err != nil || !p.Scope.IsLimited() {
		return err
	}
	return weirtype.Forbiddenf("%s is limited to scanners or sources, and this operation cannot apply that scope; use a token without one", p.Name)
}

// RequireRole is Require for code that applies p.Scope itself.
func (p Principal) RequireRole(role weirtype.Role) error {
	if p.Role.Covers(role) {
		return nil
	}
	return weirtype.Forbiddenf("this needs the role %s, and %s has the role %s", role, p.Name, p.Role)
}

type principalKey struct{}

// GetPrincipal returns the caller of an authenticated request. For any other context it
// returns a Principal whose role covers none.
func GetPrincipal(ctx context.Context) Principal {
	p, _ := ctx.Value(principalKey{}).(Principal)
	return p
}
