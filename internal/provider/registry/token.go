package registry

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"golang.org/x/sync/semaphore"

	"github.com/weirq/weir/internal/provider"
)

const (
	// defaultTokenLifetime is the token protocol's default for expires_in.
	defaultTokenLifetime = time.Minute
	// maxTokenLifetime bounds how long tokens are cached, and so their number.
	maxTokenLifetime = 5 * time.Minute
)

// token is a cached bearer token. lock guards value and renewAt.
type token struct {
	lock    *semaphore.Weighted
	value   string
	renewAt time.Time
}

// getToken returns the grant's token, from the cache or the token service.
func (s *session) getToken(ctx context.Context, g grant) (string, error) {
	t := g.token
	if err := t.lock.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer t.lock.Release(1)
	if time.Now().Before(t.renewAt) {
		return t.value, nil
	}

	issued, err := s.requestToken(ctx, strings.Fields(g.access.scopes))
	if g.access.scopes == catalogScope && hasStatus(err, http.StatusBadRequest) {
		// The catalogue's scope is not standardized. A service that rejects it accepts an unscoped token.
		issued, err = s.requestToken(ctx, nil)
	}
	if err != nil {
		return "", err
	}
	lifetime := min(cmp.Or(time.Duration(issued.ExpiresIn)*time.Second, defaultTokenLifetime), maxTokenLifetime)
	t.value, t.renewAt = cmp.Or(issued.AccessToken, issued.Token), time.Now().Add(lifetime*3/4)
	return t.value, nil
}

func (s *session) requestToken(ctx context.Context, scopes []string) (*transport.Token, error) {
	c := s.client
	realm, err := url.Parse(s.challenge.Parameters["realm"])
	if err != nil {
		return nil, &provider.Failure{Category: provider.TokenService}
	}
	trusted := c.registry
	if strings.EqualFold(realm.Hostname(), c.base.Hostname()) {
		// The library accepts a private IP address only with the registry's own port.
		// The user configured this address, so any of its ports is trusted.
		trusted, err = name.NewRegistry(realm.Host)
	}
	if err != nil {
		return nil, &provider.Failure{Category: provider.TokenService}
	}
	issued, err := transport.Exchange(ctx, trusted, authn.FromConfig(s.credential), c.http.Transport, scopes, (*transport.Challenge)(&s.challenge))
	if err != nil {
		return nil, classifyTokenError(err)
	}
	return issued, nil
}

// classifyTokenError drops the text of err, which can contain a URL or a reply's body.
func classifyTokenError(err error) *provider.Failure {
	if failure, ok := errors.AsType[*provider.Failure](err); ok {
		return failure
	}
	statusErr, ok := errors.AsType[*transport.Error](err)
	if !ok {
		return &provider.Failure{Category: provider.TokenService}
	}
	failure := newStatusFailure(statusErr.StatusCode)
	if failure.Category == provider.NotFound || failure.Category == provider.BadReply {
		failure.Category = provider.TokenService
	}
	return failure
}
