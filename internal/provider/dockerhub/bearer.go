package dockerhub

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weirq/weir/internal/provider/login"
)

const documentedLifetime = 10 * time.Minute

// bearer is the result of one login. It lives in memory only.
type bearer struct {
	credential login.Credential
	token      string
	issuedAt   time.Time
	renewAt    time.Time
	rejected   atomic.Bool
}

func newBearer(credential login.Credential, token string) (*bearer, error) {
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, newBadReplyFailure()
	}
	now := time.Now()
	return &bearer{credential: credential, token: token, issuedAt: now, renewAt: now.Add(parseLifetime(token, now) * 4 / 5)}, nil
}

func (b *bearer) isUsable() bool {
	return b != nil && !b.rejected.Load() && time.Now().Before(b.renewAt)
}

// parseLifetime returns the JWT's stated lifetime, capped at the one that Docker documents. It
// uses the token's issue time rather than now, since the two clocks may differ.
func parseLifetime(token string, now time.Time) time.Duration {
	_, afterHeader, _ := strings.Cut(token, ".")
	encoded, _, _ := strings.Cut(afterHeader, ".")
	var claims struct{ Iat, Exp float64 }
	payload, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return documentedLifetime
	}
	seconds := claims.Exp - cmp.Or(claims.Iat, float64(now.Unix()))
	if seconds < 1 || seconds > documentedLifetime.Seconds() {
		return documentedLifetime
	}
	return time.Duration(seconds * float64(time.Second))
}
