package registry

import (
	"context"
	"net/http"

	"github.com/google/go-containerregistry/pkg/authn"

	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/budget"
	"github.com/weirq/weir/internal/provider/login"
)

// getSession returns the current session. It logs in if there is none, or if the
// current one is rejected, which is nil unless a request has just got a 401.
// fallback is the challenge of that 401, if it had one.
func (c *client) getSession(ctx context.Context, rejected *session, fallback challenge) (*session, error) {
	if err := c.loginLock.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.loginLock.Release(1)

	if rejected != nil && !fallback.isBearer() {
		fallback = rejected.challenge
	}
	var err error
	if c.current == nil || c.current == rejected {
		c.current, err = c.logIn(ctx, fallback)
	}
	return c.current, err
}

// logIn returns a session for the first credential that the registry accepts.
//
// The session's authentication scheme is that of /v2/, so that one repository's 401
// cannot change it for the others. fallback applies only where /v2/ is public.
func (c *client) logIn(ctx context.Context, fallback challenge) (*session, error) {
	credentials := c.readCredentials(ctx)
	if len(credentials) == 0 {
		return nil, &provider.Failure{Category: provider.NoCredentials}
	}
	required, err := c.fetchChallenge(ctx)
	if err != nil {
		return nil, err
	}
	if required.Scheme == "" && fallback.isBearer() {
		required = fallback
	}

	var status int
	for _, credential := range credentials {
		s := newSession(c, required, credential)
		if s.isAnonymous() || required.Scheme == "" {
			return s, nil
		}
		err := c.limiter.TryCredential(ctx, c.identifyCredential(credential), func() error { return c.verifySession(ctx, s) })
		if err == nil {
			return s, nil
		}
		if !login.IsRejected(err) {
			return nil, err
		}
		status = provider.AsFailure(err).Status
	}
	// RetryAfter stays 0: only the next login detects a change in Docker's keychain.
	return nil, &provider.Failure{Category: provider.CredentialRefused, Status: status}
}

// verifySession requests no repository, which distinguishes a bad credential from a
// missing permission.
func (c *client) verifySession(ctx context.Context, s *session) error {
	_, err := c.sendAuthorized(ctx, s, s.getGrant(""), request{method: http.MethodGet, uri: versionPath})
	if failure := provider.AsFailure(err); failure.Category == provider.Forbidden {
		return &provider.Failure{Category: provider.CredentialRefused, Status: failure.Status}
	}
	return err
}

func (c *client) identifyCredential(credential authn.AuthConfig) login.Credential {
	return login.Credential{
		Host:     budget.Host(c.source),
		Username: credential.Username,
		Secret:   credential.Password + credential.IdentityToken + credential.RegistryToken,
	}
}

// fetchChallenge returns the challenge of /v2/, whose Scheme is empty if that is public.
func (c *client) fetchChallenge(ctx context.Context) (challenge, error) {
	r, err := c.send(ctx, request{method: http.MethodGet, uri: versionPath}, "")
	switch {
	case hasStatus(err, http.StatusNotFound):
		return challenge{}, newUnexpectedStatusFailure(http.StatusNotFound) // The URL is not a registry; no repository is missing.
	case err != nil && !hasStatus(err, http.StatusUnauthorized):
		return challenge{}, err
	case !isSameOrigin(r.url, c.base):
		return challenge{}, &provider.Failure{Category: provider.UnsafeRedirect}
	}
	return c.parseChallenge(ctx, r), nil
}
