// Package login keeps Weir from locking an account out. For every driver, one node
// at a time tries a credential, and a rejected credential has a cooldown on all
// nodes. The database is authoritative.
package login

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

const (
	// cooldownPeriod is longer than the lockout that providers apply after repeated failed logins.
	cooldownPeriod = 15 * time.Minute
	// leaseDuration is how long a node that crashes during a login blocks the others.
	leaseDuration     = 10 * time.Second
	leasePollInterval = 50 * time.Millisecond
	databaseTimeout   = 10 * time.Second
)

// Limiter decides when a credential may be tried. It is safe for concurrent use.
type Limiter struct{ db *queries.Queries }

// NewLimiter returns a Limiter that keeps its state in db.
func NewLimiter(db queries.DBTX) *Limiter { return &Limiter{db: queries.New(db)} }

// TryCredential calls logIn once no other node is trying the credential, and starts
// a cooldown if logIn returns a [provider.CredentialRefused] failure. During a
// cooldown it returns that failure again without calling logIn.
func (l *Limiter) TryCredential(ctx context.Context, credential Credential, logIn func() error) error {
	fence, err := l.acquireLease(ctx, credential)
	if err != nil {
		return err
	}
	err = logIn()
	if IsRejected(err) {
		status := provider.AsFailure(err).Status
		if err := l.StartCooldown(ctx, credential, status); err != nil {
			return err
		}
		return &provider.Failure{Category: provider.CredentialRefused, Status: status, RetryAfter: cooldownPeriod}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), databaseTimeout)
	defer cancel()
	_ = l.db.EndLogin(ctx, credential.Host, credential.Fingerprint(), fence) // On error, the lease expires.
	return err
}

// StartCooldown records that the provider rejected the credential with an HTTP
// status, even if ctx is cancelled.
func (l *Limiter) StartCooldown(ctx context.Context, credential Credential, status int) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), databaseTimeout)
	defer cancel()
	err := l.db.StartCredentialCooldown(ctx, queries.StartCredentialCooldownParams{
		Host: credential.Host, Fingerprint: credential.Fingerprint(), HttpStatus: int32(status), Cooldown: cooldownPeriod,
	})
	if err != nil {
		return provider.AsFailure(err)
	}
	return nil
}

// IsRejected reports whether err is a [provider.CredentialRefused] failure.
func IsRejected(err error) bool {
	return err != nil && provider.AsFailure(err).Category == provider.CredentialRefused
}

// acquireLease waits until no other node holds the credential's lease. It fails during a cooldown.
func (l *Limiter) acquireLease(ctx context.Context, credential Credential) (fence time.Time, err error) {
	for {
		cooldown, err := l.db.GetCredentialCooldown(ctx, credential.Host, credential.Fingerprint())
		if err != nil {
			return fence, provider.AsFailure(err)
		}
		if cooldown.Remaining > 0 {
			return fence, &provider.Failure{Category: provider.CredentialRefused, Status: int(cooldown.HttpStatus), RetryAfter: cooldown.Remaining}
		}
		fence, err = l.db.BeginLogin(ctx, credential.Host, credential.Fingerprint(), leaseDuration)
		if err == nil {
			return fence, nil
		}
		if !errors.Is(err, pgx.ErrNoRows) {
			return fence, provider.AsFailure(err)
		}
		select {
		case <-time.After(leasePollInterval):
		case <-ctx.Done():
			return fence, ctx.Err()
		}
	}
}
