package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

// NonceField is the login form's field that identifies one rendering of the form.
const NonceField = "nonce"

// RevokeLogins ends every browser session and unused link, and returns how many there were.
func RevokeLogins(ctx context.Context, db queries.DBTX) (int64, error) {
	if err := pruneLogins(ctx, db); err != nil {
		return 0, err
	}
	deletedCount, err := queries.New(db).DeleteLogins(ctx, false)
	if err != nil {
		return 0, fmt.Errorf("end the logins: %w", err)
	}
	return deletedCount, nil
}

// pruneLogins runs whenever a login is added, which bounds their number.
func pruneLogins(ctx context.Context, db queries.DBTX) error {
	if _, err := queries.New(db).DeleteLogins(ctx, true); err != nil {
		return fmt.Errorf("delete expired logins: %w", err)
	}
	return nil
}

// Login exchanges a link's secret, which it consumes, or a token for a session cookie.
// Repeating it with the same form nonce, as a double click does, returns the same session.
func (a *Authenticator) Login(w http.ResponseWriter, r *http.Request, secret string) error {
	session, err := a.openSession(r.Context(), strings.TrimSpace(secret), cmp.Or(r.PostFormValue(NonceField), rand.Text()))
	if err != nil {
		return err
	}
	http.SetCookie(w, newSessionCookie(r, session, int(weirtype.SessionLifetime.Seconds())))
	return nil
}

func (a *Authenticator) openSession(ctx context.Context, secret, nonce string) (session string, err error) {
	session = secretPrefix + hex.EncodeToString(hashSecret(secret+"\x00"+nonce))
	if err := queries.New(a.db).OpenSessionWithLink(ctx, hashSecret(session), weirtype.SessionLifetime, hashSecret(secret)); err != nil {
		return "", fmt.Errorf("use the login link: %w", err)
	}
	if _, err := findPrincipal(ctx, a.db, kindSession, session); !errors.Is(err, weirtype.ErrUnauthenticated) {
		return session, err
	}
	return a.openTokenSession(ctx, secret)
}

func (a *Authenticator) openTokenSession(ctx context.Context, token string) (session string, err error) {
	holder, err := findPrincipal(ctx, a.db, kindToken, token)
	if err != nil {
		return "", err
	}
	if holder.Require(weirtype.RoleViewer) != nil {
		return "", weirtype.Forbiddenf("the dashboard needs a viewer's, auditor's or operator's token that is not limited to scanners or sources")
	}
	session = newSecret()
	rowCount, err := queries.New(a.db).OpenSessionWithToken(ctx, hashSecret(session), weirtype.SessionLifetime, holder.credentialID)
	if err != nil {
		return "", fmt.Errorf("open a session: %w", err)
	} else if rowCount == 0 {
		return "", weirtype.ErrUnauthenticated
	}
	return session, pruneLogins(ctx, a.db)
}

// Logout ends the request's session, if it has one.
func (a *Authenticator) Logout(w http.ResponseWriter, r *http.Request) error {
	if err := queries.New(a.db).DeleteSession(r.Context(), hashSecret(getSession(r))); err != nil {
		return fmt.Errorf("end the session: %w", err)
	}
	http.SetCookie(w, newSessionCookie(r, "", -1))
	return nil
}

func newSessionCookie(r *http.Request, session string, maxAge int) *http.Cookie {
	return &http.Cookie{
		Name: getCookieName(r), Value: session, Path: "/", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		// Anyone can send the header, but it only makes their own cookie stricter.
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	}
}

// getCookieName includes the port because browsers share cookies among a host's
// ports, and a login to the demo must not replace one to the real service.
func getCookieName(r *http.Request) string {
	return "weir_session" + (&url.URL{Host: r.Host}).Port()
}

func getSession(r *http.Request) string {
	cookie, err := r.Cookie(getCookieName(r))
	if err != nil {
		return ""
	}
	return cookie.Value
}
