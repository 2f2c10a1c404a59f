package registry

import (
	"context"
	"encoding/base64"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"golang.org/x/sync/semaphore"

	"github.com/weirq/weir/internal/provider"
)

// maxScopeBytes bounds the scopes that challenges can add to a token request.
const maxScopeBytes = 2048

// session is one credential, and the bearer tokens that it has been exchanged for.
type session struct {
	client     *client
	challenge  challenge
	credential authn.AuthConfig

	mu       sync.Mutex
	grants   map[string]*grant // by the scope of the request
	prunedAt time.Time
}

// access says how a request is authorized.
type access struct {
	// scopes are the token's scopes, separated by spaces.
	scopes string
	// basic sends the password instead of a token.
	basic bool
}

// grant is the session's state for the requests of one scope.
type grant struct {
	access access
	token  *token
	usedAt time.Time
}

func newSession(c *client, required challenge, credential authn.AuthConfig) *session {
	return &session{client: c, challenge: required, credential: credential, grants: map[string]*grant{}}
}

func (s *session) isAnonymous() bool { return s.credential == authn.AuthConfig{} }

// classifyDenial returns the failure for a 401 that persists after a new login. It
// concerns the whole source only if the registry serves no anonymous client at all.
func (s *session) classifyDenial() error {
	category := provider.Forbidden
	if s.isAnonymous() && s.challenge.Scheme != "" && !s.challenge.isBearer() {
		category = provider.NoCredentials
	}
	return &provider.Failure{Category: category, Status: http.StatusUnauthorized}
}

// getGrant returns a copy of the grant for a request's scope, and prunes unused grants.
func (s *session) getGrant(scope string) grant {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.prunedAt) > maxTokenLifetime {
		maps.DeleteFunc(s.grants, func(_ string, g *grant) bool { return time.Since(g.usedAt) > maxTokenLifetime })
		s.prunedAt = time.Now()
	}
	if s.grants[scope] == nil {
		s.grants[scope] = newGrant(access{scopes: scope})
	}
	s.grants[scope].usedAt = time.Now()
	return *s.grants[scope]
}

func newGrant(a access) *grant {
	return &grant{access: a, token: &token{lock: semaphore.NewWeighted(1)}, usedAt: time.Now()}
}

// applyChallenge adapts the grant for scope to the challenge that a request with
// the access used received. It reports whether the challenge asks for anything that
// the request lacked: further scopes, or the password instead of a token.
func (s *session) applyChallenge(scope string, used access, received challenge) bool {
	if !s.challenge.isBearer() {
		return false
	}
	required := used
	required.basic = used.basic || received.isBasic() && s.credential.Password != ""
	for added := range strings.FieldsSeq(received.Parameters["scope"]) {
		if len(required.scopes)+len(added) < maxScopeBytes && !slices.Contains(strings.Fields(required.scopes), added) {
			required.scopes += " " + added
		}
	}
	if required == used {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := s.grants[scope]; g == nil || g.access != required {
		s.grants[scope] = newGrant(required)
	}
	return true
}

// getAuthorization returns the Authorization header for a grant, which may be empty.
func (s *session) getAuthorization(ctx context.Context, g grant) (string, error) {
	switch c := s.credential; {
	case c.RegistryToken != "":
		return "Bearer " + c.RegistryToken, nil
	case s.challenge.isBearer() && !g.access.basic:
		value, err := s.getToken(ctx, g)
		return "Bearer " + value, err
	case c.Password != "":
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(c.Username+":"+c.Password)), nil
	default:
		return "", nil
	}
}
