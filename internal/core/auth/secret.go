package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

const (
	kindToken   = "token"
	kindLink    = "link"
	kindSession = "session"

	// secretPrefix lets people and secret scanners recognise a Weir secret.
	secretPrefix = "weir_"
)

func newSecret() string { return secretPrefix + strings.ToLower(rand.Text()) }

func hashSecret(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// findPrincipal returns the holder of a live secret, and records its use once a minute.
func findPrincipal(ctx context.Context, db queries.DBTX, kind, secret string) (Principal, error) {
	if !strings.HasPrefix(secret, secretPrefix) {
		return Principal{}, weirtype.ErrUnauthenticated
	}
	row, err := queries.New(db).FindCredential(ctx, hashSecret(secret), kind)
	if errors.Is(err, pgx.ErrNoRows) {
		return Principal{}, weirtype.ErrUnauthenticated
	}
	if err == nil && row.Idle {
		err = queries.New(db).TouchCredential(ctx, row.ID)
	}
	if err != nil {
		return Principal{}, fmt.Errorf("look up a %s: %w", kind, err)
	}
	origin := "login:"
	if row.TokenID != 0 {
		origin = "token:"
	}
	return Principal{
		Name: origin + row.Name, Role: weirtype.Role(row.Role), Scope: weirtype.Scope{Scanners: row.Scanners, Sources: row.Sources},
		credentialID: row.ID, tokenID: row.TokenID,
	}, nil
}
