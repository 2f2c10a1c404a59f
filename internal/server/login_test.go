package server_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
	"github.com/weirq/weir/internal/testutil/servertest"
)

// logIn posts the login form, and returns the Cookie header that a browser would send next.
func logIn(s *servertest.Server, secret, next string, headers ...string) (reply servertest.Reply, cookie string) {
	form := url.Values{"secret": {secret}, "next": {next}}.Encode()
	reply = s.Do("", "POST /login", form, append(headers, "Content-Type: application/x-www-form-urlencoded")...)
	cookie, _, _ = strings.Cut(reply.Header.Get("Set-Cookie"), ";")
	return reply, "Cookie: " + cookie
}

func TestLoginLink_SurvivesPreviewsAndWorksOnce(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	link, err := auth.CreateLink(t.Context(), s.Pool, s.URL, weirtype.RoleViewer, "auditor")
	require.NoError(t, err)
	_, secret, _ := strings.Cut(link, "=")
	for range 2 {
		preview := s.Do("", "GET "+strings.TrimPrefix(link, s.URL), "")
		require.Contains(t, preview.Body, `value="`+secret+`"`)
		require.Empty(t, preview.Header.Get("Set-Cookie"))
	}

	reply, cookie := logIn(s, secret, "")
	require.Equal(t, "/", reply.Header.Get("Location"))
	require.Contains(t, reply.Header.Get("Set-Cookie"), "HttpOnly; SameSite=Lax")
	require.Equal(t, http.StatusOK, s.Do("", "GET /river/api/jobs", "", cookie).Status)
	require.Equal(t, http.StatusForbidden, s.Do("", "POST /river/api/jobs/cancel", `{"ids":["1"]}`, cookie).Status)
	again, _ := logIn(s, secret, "")
	require.Equal(t, http.StatusUnauthorized, again.Status)

	require.Equal(t, http.StatusSeeOther, s.Do("", "POST /logout", "", cookie).Status)
	require.Equal(t, http.StatusUnauthorized, s.Do("", "GET /api/v1/status", "", cookie).Status)
}

func TestLogin_RedirectsToRequestedPage(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	page := s.Do("", "GET /river/jobs", "", "Accept: text/html")
	require.Equal(t, http.StatusUnauthorized, page.Status)
	require.Contains(t, page.Body, `name="next" value="/river/jobs"`)
	require.Contains(t, page.Header.Get("Content-Security-Policy"), "default-src 'self'")
	require.NotContains(t, s.Do("", "GET /login?code="+url.QueryEscape(`"><b>`), "").Body, "<b>")

	token := s.Token(weirtype.RoleOperator)
	for next, expected := range map[string]string{
		"/river/jobs?state=running": "/river/jobs?state=running",
		"https://other.test":        "/", "//other.test": "/", `/\other.test`: "/", "/\t/other.test": "/", `/./\other.test`: "/",
	} {
		reply, _ := logIn(s, token, next)
		require.Equal(t, expected, reply.Header.Get("Location"), next)
	}
	rejected, _ := logIn(s, s.Token(weirtype.RoleScanner), "")
	require.Equal(t, http.StatusForbidden, rejected.Status)
}

func TestLogin_RejectsCrossOriginRequests(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	token := s.Token(weirtype.RoleOperator)
	_, cookie := logIn(s, token, "")
	const request, body = "POST /api/v1/enqueue", `{"source":"ci","targets":["a"]}`

	for _, from := range []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site", "Origin: http://127.0.0.1:1"} {
		require.Equal(t, http.StatusForbidden, s.Do("", request, body, cookie, from).Status, from)
		reply, _ := logIn(s, token, "", from)
		require.Equal(t, http.StatusForbidden, reply.Status, from)
	}
	require.Zero(t, readCounts(t, s))
	require.Equal(t, http.StatusOK, s.Do("", request, body, cookie, "Sec-Fetch-Site: same-origin").Status)
}

func TestLogin_DoubleClickOpensOneSession(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	token := s.Token(weirtype.RoleOperator)
	link := decodeResponse[weirtype.LoginLink](t, s.Do(token, "POST /api/v1/logins", `{"role":"viewer","name":"me","server_url":"`+s.URL+`"}`)).URL
	_, secret, _ := strings.Cut(link, "=")
	loadForm := func() string {
		page := s.Do("", "GET "+strings.TrimPrefix(link, s.URL), "").Body
		return "secret=" + secret + "&nonce=" + regexp.MustCompile(`name="nonce" value="(\w+)"`).FindStringSubmatch(page)[1]
	}
	submit := func(form string) servertest.Reply {
		return s.Do("", "POST /login", form, "Content-Type: application/x-www-form-urlencoded")
	}

	form := loadForm()
	first, second := submit(form), submit(form)
	require.Equal(t, http.StatusSeeOther, second.Status)
	require.Equal(t, first.Header.Get("Set-Cookie"), second.Header.Get("Set-Cookie"))
	require.Equal(t, http.StatusUnauthorized, submit(loadForm()).Status, "another browser")

	_, err := auth.RevokeToken(t.Context(), s.Pool, token)
	require.NoError(t, err)
	require.Equal(t, http.StatusUnauthorized, submit(form).Status, "the login ends with the token that created its link")
}

func TestLogin_ActionAfterExpiryShowsTheLoginPage(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	page := s.Do("", "POST /sources/ci/pause", "", "Accept: text/html", "Referer: "+s.URL+"/sources/ci")
	require.Equal(t, http.StatusUnauthorized, page.Status)
	require.Contains(t, page.Body, "nothing was changed")
	require.Contains(t, page.Body, `name="next" value="/sources/ci"`)
}
