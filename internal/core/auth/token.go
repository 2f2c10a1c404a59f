package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

const (
	maxNameBytes = 100
	maxLifetime  = 100 * 365 * 24 * time.Hour
)

// CreateToken creates a token. The caller checks the names in its scope.
func CreateToken(ctx context.Context, db queries.DBTX, request weirtype.TokenRequest) (weirtype.IssuedToken, error) {
	if _, err := weirtype.ParseRole(string(request.Role)); err != nil {
		return weirtype.IssuedToken{}, err
	}
	if request.Name == "" {
		request.Name = string(request.Role) + "-" + strings.ToLower(rand.Text()[:6])
	}
	if err := weirtype.CheckText("name", request.Name, maxNameBytes); err != nil {
		return weirtype.IssuedToken{}, err
	}
	if strings.Trim(request.Name, "0123456789") == "" {
		return weirtype.IssuedToken{}, weirtype.Invalidf("the name %s cannot be distinguished from a token's id; include a letter", request.Name)
	}
	// A lifetime below PostgreSQL's resolution would be stored as no expiry.
	if seconds := request.LifetimeSeconds; seconds != 0 && !(seconds >= 0.001 && seconds <= maxLifetime.Seconds()) {
		return weirtype.IssuedToken{}, weirtype.Invalidf("the lifetime must be between 1 ms and 100 years, got %g seconds", seconds)
	}
	return createCredential(ctx, db, queries.CreateCredentialParams{
		Kind: kindToken, Name: request.Name, Role: string(request.Role), Scanners: request.Scanners, Sources: request.Sources,
		Lifetime: time.Duration(request.LifetimeSeconds * float64(time.Second)),
	})
}

// createCredential stores params with the hash of a new secret.
func createCredential(ctx context.Context, db queries.DBTX, params queries.CreateCredentialParams) (weirtype.IssuedToken, error) {
	secret := newSecret()
	params.Hash = hashSecret(secret)
	row, err := queries.New(db).CreateCredential(ctx, params)
	if errors.Is(err, pgx.ErrNoRows) {
		return weirtype.IssuedToken{}, weirtype.Invalidf("there is a token named %q already; revoke it or choose another name", params.Name)
	} else if err != nil {
		return weirtype.IssuedToken{}, fmt.Errorf("create a %s: %w", params.Kind, err)
	}
	return weirtype.IssuedToken{Secret: secret, Token: convertToken(queries.ListTokensRow(row))}, nil
}

// ListTokens yields every token, revoked ones too, oldest first.
func ListTokens(ctx context.Context, db queries.DBTX) iter.Seq2[weirtype.Token, error] {
	return func(yield func(weirtype.Token, error) bool) {
		rows, err := queries.New(db).ListTokens(ctx)
		if err != nil {
			yield(weirtype.Token{}, fmt.Errorf("list tokens: %w", err))
		}
		for _, row := range rows {
			if !yield(convertToken(row), nil) {
				return
			}
		}
	}
}

// RevokeToken revokes the token with that id, name or secret, and the links and
// sessions that it created. It is idempotent.
func RevokeToken(ctx context.Context, db queries.DBTX, token string) (weirtype.Token, error) {
	idOrName := token
	isSecret := strings.HasPrefix(token, secretPrefix) && len(token) == len(newSecret())
	if isSecret || weirtype.CheckText("name", token, maxNameBytes) != nil {
		idOrName = "" // a secret must not reach PostgreSQL's statement log, and invalid text names no token
	}
	row, err := queries.New(db).RevokeToken(ctx, idOrName, hashSecret(token))
	if errors.Is(err, pgx.ErrNoRows) {
		return weirtype.Token{}, weirtype.Invalidf("no token has that id, name or secret; `weir token list` shows them")
	} else if err != nil {
		return weirtype.Token{}, fmt.Errorf("revoke the token: %w", err)
	}
	return convertToken(queries.ListTokensRow(row)), nil
}

func convertToken(row queries.ListTokensRow) weirtype.Token {
	return weirtype.Token{
		ID: row.ID, Name: row.Name, Role: weirtype.Role(row.Role),
		CreatedAt: row.CreatedAt, ExpiresAt: row.ExpiresAt, RevokedAt: row.RevokedAt, LastUsedAt: row.LastUsedAt,
		Scanners: append([]string(nil), row.Scanners...), Sources: append([]string(nil), row.Sources...),
	}
}
