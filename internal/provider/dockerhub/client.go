// Package dockerhub holds the dockerhub-search and dockerhub-namespace drivers. They
// use the Hub's API only, so they count against no pull limit.
//
// Every request but a login carries a bearer, and goes to a URL built from the
// source's own. Links and redirects in replies are never followed.
package dockerhub

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/login"
)

const (
	// maxAttempts is how many times a request is sent before a server error, a timeout or a
	// network error is returned.
	maxAttempts  = 3
	firstBackoff = 100 * time.Millisecond
	// maxReplyValues is several times the size of a page of 100 tags with 30 platforms each.
	maxReplyValues = 200_000
)

// client is what the two drivers share, tag listing included.
type client struct {
	source    config.Source
	selection provider.Selection
	transport http.RoundTripper
	logins    *Logins
	// current is the bearer in use. Earlier accounts are tried again when it
	// is due for renewal.
	current atomic.Pointer[bearer]
}

// New returns the driver of a Docker Hub source. The transport must bound each reply
// in time and size and fail with a *provider.Failure, as a budget.Transport does.
func New(source config.Source, transport http.RoundTripper, logins *Logins) provider.Driver {
	c := &client{source: source, selection: provider.NewSelection(source.Resolver), transport: transport, logins: logins}
	if source.Driver == config.DriverHubNamespace {
		return namespaceDriver{c}
	}
	return searchDriver{c}
}

// get decodes the reply to an authenticated GET. After a 401 it logs in again, once.
//
// If the new bearer gets a 401 too, the result depends on the route. A namespace,
// repository or tag is forbidden, and fails alone. Search has no per-resource
// permission, so the credential enters cooldown and the next account is used.
func (c *client) get(ctx context.Context, path string, params url.Values, reply any) error {
	address := c.source.URL + path
	if len(params) > 0 {
		address += "?" + params.Encode()
	}
	isResource := strings.HasPrefix(path, "/v2/namespaces/")
	var (
		rejected   login.Credential
		rejectedAt time.Time
	)
	for range 3*len(c.source.Accounts) + 1 {
		b, err := c.getBearer(ctx)
		if err != nil {
			return provider.MarkLoginFailure(err)
		}
		if err = c.sendWithRetries(ctx, http.MethodGet, address, b.token, nil, reply); !login.IsRejected(err) {
			return err
		}
		// Expiry is ruled out only for a bearer that was issued after the first 401 and
		// is not yet due for renewal.
		if now := time.Now(); b.credential != rejected {
			rejected, rejectedAt = b.credential, now
		} else if b.issuedAt.After(rejectedAt) && now.Before(b.renewAt) {
			if isResource {
				break
			}
			if err := c.logins.limiter.StartCooldown(ctx, b.credential, http.StatusUnauthorized); err != nil {
				return err
			}
		}
		b.rejected.Store(true)
	}
	if isResource {
		return &provider.Failure{Category: provider.Forbidden, Status: http.StatusUnauthorized}
	}
	return provider.StatusFailure(http.StatusUnauthorized)
}

// sendWithRetries sends a request, retries it after a transient error, and decodes its 200 reply.
func (c *client) sendWithRetries(ctx context.Context, method, address, token string, body []byte, reply any) error {
	for attempt := 1; ; attempt++ {
		err := c.send(ctx, method, address, token, body, reply)
		if attempt == maxAttempts || !isTransient(err) {
			return err
		}
		if err := sleep(ctx, firstBackoff<<(attempt-1)); err != nil {
			return err
		}
	}
}

func (c *client) send(ctx context.Context, method, address, token string, body []byte, reply any) error {
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return provider.AsFailure(err)
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "weir")
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return provider.StatusFailure(resp.StatusCode)
	}
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return newBadReplyFailure()
	}
	return provider.DecodeReply(data, maxReplyValues, reply)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
