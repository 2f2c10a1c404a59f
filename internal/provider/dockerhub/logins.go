package dockerhub

import (
	"context"
	"maps"
	"sync"

	"github.com/weirq/weir/internal/provider/login"
)

// Logins caches a node's bearers, so that sources with the same host and account
// log in once.
type Logins struct {
	limiter *login.Limiter

	mu       sync.Mutex
	attempts map[login.Credential]*attempt
}

// attempt is a credential's latest login. Its results may be read once done is closed.
type attempt struct {
	done   chan struct{}
	bearer *bearer
	err    error
}

type loginFunc func(context.Context, login.Credential) (*bearer, error)

// NewLogins returns an empty cache whose logins go through limiter.
func NewLogins(limiter *login.Limiter) *Logins {
	return &Logins{limiter: limiter, attempts: map[login.Credential]*attempt{}}
}

// getBearer returns the credential's bearer, logging in if necessary. Callers that
// arrive during a login share its result, unless its own context was cancelled.
func (l *Logins) getBearer(ctx context.Context, credential login.Credential, logIn loginFunc) (*bearer, error) {
	for {
		a, created := l.joinAttempt(credential)
		if created {
			defer close(a.done)
			a.err = l.limiter.TryCredential(ctx, credential, func() (err error) {
				a.bearer, err = logIn(ctx, credential)
				return err
			})
			if a.err != nil && ctx.Err() != nil {
				a.err = nil
				return nil, ctx.Err()
			}
			return a.bearer, a.err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-a.done:
		}
		if a.bearer != nil || a.err != nil {
			return a.bearer, a.err
		}
	}
}

// joinAttempt returns the attempt that is in progress or still valid. Otherwise it
// creates one, which the caller must run.
func (l *Logins) joinAttempt(credential login.Credential) (a *attempt, created bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.attempts, func(_ login.Credential, a *attempt) bool { return a.isStale() })
	if a, ok := l.attempts[credential]; ok {
		return a, false
	}
	a = &attempt{done: make(chan struct{})}
	l.attempts[credential] = a
	return a, true
}

func (a *attempt) isStale() bool {
	select {
	case <-a.done:
		return !a.bearer.isUsable()
	default:
		return false
	}
}
