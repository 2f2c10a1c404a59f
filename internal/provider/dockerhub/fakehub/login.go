package fakehub

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"
)

// BearerMarker is part of every bearer that a Hub issues, so that a test can look
// for a leaked one.
const BearerMarker = "sandbox-bearer"

type bearer struct {
	account string
	expires time.Time
}

// SetAccount creates an account or changes its secret.
func (h *Hub) SetAccount(username, secret string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.accounts[username] = secret
}

// RevokeAccount rejects the account's logins and the bearers that it holds.
func (h *Hub) RevokeAccount(username string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.accounts, username)
	maps.DeleteFunc(h.bearers, func(_ string, b bearer) bool { return b.account == username })
}

// SetBearerLifetime sets how long new bearers last, in whole seconds. The default
// is ten minutes.
func (h *Hub) SetBearerLifetime(d time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.bearerLifetime = d
}

// ExpireBearers invalidates every bearer issued so far, regardless of its exp claim.
func (h *Hub) ExpireBearers() {
	h.mu.Lock()
	defer h.mu.Unlock()
	clear(h.bearers)
}

func readLogin(r *http.Request) (username, secret string) {
	var body struct{ Identifier, Secret string }
	_ = json.NewDecoder(io.LimitReader(r.Body, 1<<16)).Decode(&body) // a malformed login names no account
	return body.Identifier, body.Secret
}

func (h *Hub) login(c *call) reply {
	if secret, ok := h.accounts[c.Account]; !ok || secret != c.secret {
		return newErrorReply(http.StatusUnauthorized, "wrong username or secret")
	}
	now := time.Now()
	maps.DeleteFunc(h.bearers, func(_ string, b bearer) bool { return now.Sub(b.expires) > time.Hour })

	expires := now.Add(h.bearerLifetime)
	encode := base64.RawURLEncoding.EncodeToString
	token := encode([]byte(`{"alg":"none","typ":"JWT"}`)) + "." +
		encode(fmt.Appendf(nil, `{"iat":%d,"exp":%d}`, now.Unix(), expires.Unix())) + "." +
		BearerMarker + rand.Text()
	h.bearers[token] = bearer{c.Account, expires}
	return reply{http.StatusOK, map[string]string{"access_token": token}}
}
