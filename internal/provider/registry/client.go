package registry

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/google/go-containerregistry/pkg/name"
	"golang.org/x/sync/semaphore"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/login"
)

const versionPath = "/v2/"

// client sends authorized requests to one registry.
type client struct {
	source   config.Source
	base     *url.URL
	registry name.Registry
	http     *http.Client
	limiter  *login.Limiter

	// loginLock serializes logins, and guards current.
	loginLock *semaphore.Weighted
	current   *session
}

func newClient(source config.Source, rt http.RoundTripper, limiter *login.Limiter) (*client, error) {
	base, err := url.Parse(source.URL)
	if err != nil {
		return nil, err
	}
	registry, err := name.NewRegistry(base.Host)
	if err != nil {
		return nil, err
	}
	return &client{
		source:    source,
		base:      base,
		registry:  registry,
		http:      &http.Client{Transport: guard{base: base, allowHTTP: source.AllowHTTP, next: rt}},
		limiter:   limiter,
		loginLock: semaphore.NewWeighted(1),
	}, nil
}

type request struct {
	method string
	// uri is a path and query on the registry's own host.
	uri    string
	scope  string
	accept string
	// decode, if set, receives the body of a 200 reply. It runs before the response is
	// closed, so the transport's limit on large replies covers its allocations.
	decode func(body []byte) error
}

// reply is a response without its body.
type reply struct {
	status int
	header http.Header
	// url is where the reply came from, after any redirects.
	url *url.URL
}

// do returns a 200 reply, a *provider.Failure or the context's error. If a 401
// persists after its challenge is applied, it logs in again, once.
func (c *client) do(ctx context.Context, req request) (*reply, error) {
	var (
		rejected *session
		received challenge
	)
	for range 2 {
		s, err := c.getSession(ctx, rejected, received)
		if err != nil {
			return nil, provider.MarkLoginFailure(toFailure(ctx, err))
		}
		for range 2 {
			g := s.getGrant(req.scope)
			r, err := c.sendAuthorized(ctx, s, g, req)
			if !hasStatus(err, http.StatusUnauthorized) {
				return r, err
			}
			if received = c.parseChallenge(ctx, r); !s.applyChallenge(req.scope, g.access, received) {
				break
			}
		}
		rejected = s
	}
	return nil, rejected.classifyDenial()
}

func (c *client) sendAuthorized(ctx context.Context, s *session, g grant, req request) (*reply, error) {
	authorization, err := s.getAuthorization(ctx, g)
	if err != nil {
		return nil, toFailure(ctx, err)
	}
	r, err := c.send(ctx, req, authorization)
	return r, toFailure(ctx, err)
}

// send returns the reply, if there was one, even when its status is an error.
func (c *client) send(ctx context.Context, req request, authorization string) (*reply, error) {
	out, err := http.NewRequestWithContext(ctx, req.method, c.base.String()+req.uri, nil)
	if err != nil {
		return nil, err
	}
	if req.accept != "" {
		out.Header.Set("Accept", req.accept)
	}
	if authorization != "" {
		out.Header.Set("Authorization", authorization)
	}
	resp, err := c.http.Do(out)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()

	r := &reply{status: resp.StatusCode, header: resp.Header, url: resp.Request.URL}
	if r.status != http.StatusOK {
		return r, newStatusFailure(r.status)
	}
	if req.decode == nil {
		return r, nil
	}
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return r, err
	}
	return r, req.decode(body)
}

// isReachable reports whether the registry answers at all, which distinguishes one broken
// manifest from an outage.
func (c *client) isReachable(ctx context.Context) bool {
	_, err := c.send(ctx, request{method: http.MethodGet, uri: versionPath}, "")
	return err == nil || hasStatus(err, http.StatusUnauthorized)
}

// toFailure drops the text of err, which can hold a URL or a reply's body.
func toFailure(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if failure, ok := errors.AsType[*provider.Failure](err); ok {
		return failure
	}
	return &provider.Failure{Category: provider.BadReply}
}

// newStatusFailure does not attribute a 401 to the credential: only a login can show that.
func newStatusFailure(status int) *provider.Failure {
	failure := provider.StatusFailure(status)
	if status == http.StatusUnauthorized {
		failure.Category = provider.Forbidden
	}
	return failure
}

// newBadReplyFailure is the failure for a 200 reply with invalid content.
func newBadReplyFailure() error { return newUnexpectedStatusFailure(http.StatusOK) }

// newUnexpectedStatusFailure is the failure for a status that contradicts the protocol or an
// earlier reply, such as a 404 for a manifest that an index refers to.
func newUnexpectedStatusFailure(status int) error {
	return &provider.Failure{Category: provider.BadReply, Status: status}
}

func hasStatus(err error, status int) bool {
	return err != nil && provider.AsFailure(err).Status == status
}
