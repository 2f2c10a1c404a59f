package server

import (
	"net/http"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
	"github.com/weirq/weir/internal/server/api"
)

// authenticateWebhook is authenticate that also accepts ?token=, for the role webhook
// only. That overrides Authorization, where Pub/Sub may send a JWT of its own. It drops
// the query string first, so that no later handler can log the token.
func (s *site) authenticateWebhook(next http.Handler) http.Handler {
	withHeader := s.authenticate(next)
	withQuery := s.authenticate(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if auth.GetPrincipal(r.Context()).Role != weirtype.RoleWebhook {
			api.WriteProblem(w, http.StatusForbidden, "?token= accepts only the role webhook; create one with `weir token create --role webhook`")
			return
		}
		next.ServeHTTP(w, r)
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := r.URL.Query().Get("token")
		r = r.Clone(r.Context())
		r.URL.RawQuery, r.RequestURI = "", r.URL.EscapedPath()
		if token == "" {
			withHeader.ServeHTTP(w, r)
			return
		}
		r.Header.Set("Authorization", "Bearer "+token)
		withQuery.ServeHTTP(w, r)
	})
}
