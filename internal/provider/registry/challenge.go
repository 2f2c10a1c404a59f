package registry

import (
	"context"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// challenge is a parsed WWW-Authenticate header. The zero value is no challenge.
type challenge transport.Challenge

func (c challenge) isBearer() bool { return strings.EqualFold(c.Scheme, "bearer") }

func (c challenge) isBasic() bool { return strings.EqualFold(c.Scheme, "basic") }

// parseChallenge returns the challenge in r, which may be nil. It ignores a reply
// from another origin: only the registry may name a token service.
func (c *client) parseChallenge(ctx context.Context, r *reply) challenge {
	if r == nil || !isSameOrigin(r.url, c.base) {
		return challenge{}
	}
	// The library exposes its parser only through Ping, so the reply is replayed to it.
	parsed, err := transport.Ping(ctx, name.Registry{}, replayTransport{r})
	if err != nil {
		return challenge{}
	}
	parsed.Insecure = c.base.Scheme == "http"
	return challenge(*parsed)
}

// replayTransport answers every request with the status and header of one reply.
type replayTransport struct{ *reply }

func (r replayTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: r.status, Header: r.header, Body: http.NoBody, Request: req}, nil
}
