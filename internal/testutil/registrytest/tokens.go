package registrytest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
)

var repositoryRoute = regexp.MustCompile(`^/v2/(.+)/(tags|manifests|blobs)/`)

// HasAccount reports whether req has the password of the account in [Registry.Source].
func HasAccount(req *http.Request) bool {
	username, secret, _ := req.BasicAuth()
	return username == Username && secret == Secret
}

// getStandardScope returns the scope that the token protocol requires for a URL path.
func getStandardScope(path string) string {
	if match := repositoryRoute.FindStringSubmatch(path); match != nil {
		return "repository:" + match[1] + ":pull"
	}
	if path == "/v2/_catalog" {
		return "registry:catalog:*"
	}
	return ""
}

func (r *Registry) startServer(handler http.Handler) (url string) {
	server := httptest.NewServer(handler)
	r.t.Cleanup(server.Close)
	return server.URL
}

// startTokenService issues tokens that list their scopes. It answers 400 to a scope
// that isValidScope rejects, and 401 to a wrong password.
func (r *Registry) startTokenService(isValidScope func(string) bool) (realm string) {
	return r.startServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		scopes := req.URL.Query()["scope"]
		switch {
		case req.Header.Get("Authorization") != "" && !HasAccount(req):
			w.WriteHeader(http.StatusUnauthorized)
		case slices.ContainsFunc(scopes, func(scope string) bool { return !isValidScope(scope) }):
			w.WriteHeader(http.StatusBadRequest)
		default:
			_, _ = fmt.Fprintf(w, `{"token":%q}`, ","+strings.Join(scopes, ","))
		}
	}))
}

// requireScopes serves a request only if its token has the scope for its URL path.
func (r *Registry) requireScopes(realm string, getScope func(path string) string) {
	r.Intercept("/v2/", func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if scope := getScope(req.URL.Path); hasScope(req, scope) {
			next.ServeHTTP(w, req)
		} else {
			writeChallenge(w, fmt.Sprintf("Bearer realm=%q,scope=%q", realm, scope))
		}
	})
}

// hasScope reports whether req has a token with scope. Every token has the empty scope.
func hasScope(req *http.Request, scope string) bool {
	token, found := strings.CutPrefix(req.Header.Get("Authorization"), "Bearer ")
	return found && slices.Contains(strings.Split(token, ","), scope)
}

func writeChallenge(w http.ResponseWriter, challenge string) {
	w.Header().Set("WWW-Authenticate", challenge)
	w.WriteHeader(http.StatusUnauthorized)
}
