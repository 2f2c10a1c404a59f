package server

import (
	"crypto/rand"
	"embed"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
)

const maxLoginBytes = 16 << 10

//go:embed login.html
var loginFiles embed.FS

var loginTemplate = template.Must(template.ParseFS(loginFiles, "login.html"))

// loginPage asks for a token or, given a link's Code, for one click.
type loginPage struct {
	Code, Next, Error string
	// Nonce makes a repeated submission of one form idempotent.
	Nonce string
}

func (p loginPage) write(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(status)
	p.Nonce = rand.Text()
	_ = loginTemplate.Execute(w, p) // fails only if the browser has disconnected
}

// newLoginPrompt returns the page for an unauthenticated browser. After the login it
// returns to the requested page or, for a form submission, to the page with the form.
func newLoginPrompt(r *http.Request) loginPage {
	if r.Method == http.MethodGet {
		return loginPage{Next: r.URL.RequestURI()}
	}
	page := loginPage{Error: "the login has ended, so nothing was changed"}
	if referrer, err := url.Parse(r.Referer()); err == nil {
		page.Next = referrer.RequestURI()
	}
	return page
}

// showLogin does not redeem the link, so a link preview or a mail filter cannot consume it.
func showLogin(w http.ResponseWriter, r *http.Request) {
	loginPage{Code: r.URL.Query().Get(auth.LinkParameter)}.write(w, http.StatusOK)
}

func (s *site) login(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxLoginBytes)
	next := sanitizeRedirect(r.PostFormValue("next"))
	switch err := s.authenticator.Login(w, r, r.PostFormValue("secret")); {
	case err == nil:
		http.Redirect(w, r, next, http.StatusSeeOther)
	case errors.Is(err, weirtype.ErrUnauthenticated):
		loginPage{Next: next, Error: "that link or token is unknown, used, expired or revoked"}.write(w, http.StatusUnauthorized)
	case errors.Is(err, weirtype.ErrForbidden):
		loginPage{Next: next, Error: err.Error()}.write(w, http.StatusForbidden)
	default:
		s.writeUnavailable(w, r, err)
	}
}

func (s *site) logout(w http.ResponseWriter, r *http.Request) {
	if err := s.authenticator.Logout(w, r); err != nil {
		s.writeUnavailable(w, r, err)
		return
	}
	http.Redirect(w, r, auth.LoginPath, http.StatusSeeOther)
}

// sanitizeRedirect returns next if a browser would interpret it as a path on this server, and otherwise "/".
func sanitizeRedirect(next string) string {
	isAmbiguous := func(r rune) bool { return r == '\\' || unicode.IsControl(r) }
	if !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.ContainsFunc(next, isAmbiguous) {
		return "/"
	}
	return next
}
