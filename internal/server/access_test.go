package server_test

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
	"github.com/weirq/weir/internal/testutil"
)

type document struct {
	Paths map[string]map[string]struct {
		Role weirtype.Role `json:"x-role"`
	}
	Components struct {
		Schemas map[string]struct {
			Properties map[string]struct{ Type any }
		}
	}
}

var pathParameter = regexp.MustCompile(`\{\w+\}`)

// getExpectedRole is independent of the route table, so that a route with the wrong role fails.
func getExpectedRole(method, path string) weirtype.Role {
	switch {
	case path == "/reports/{sha256}", path == "/coverage/bundle":
		return weirtype.RoleAuditor
	case strings.HasPrefix(path, "/claims"), strings.HasPrefix(path, "/contents"):
		return weirtype.RoleScanner
	case strings.HasPrefix(path, "/hooks"):
		return weirtype.RoleWebhook
	case strings.HasPrefix(path, "/enqueue"), path == "/workloads/sync", path == "/gate":
		return weirtype.RoleCI
	case method == "get" && path != "/tokens":
		return weirtype.RoleViewer
	default:
		return weirtype.RoleOperator
	}
}

func TestRoutes_CheckTokenAndRole(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	tokens := map[weirtype.Role]string{}
	for _, role := range weirtype.Roles() {
		tokens[role] = s.Token(role)
	}
	revoked := s.Token(weirtype.RoleOperator)
	_, err := auth.RevokeToken(t.Context(), s.Pool, revoked)
	require.NoError(t, err)

	requiredRoles := map[string]weirtype.Role{
		"GET /": weirtype.RoleViewer, "POST /": weirtype.RoleOperator, "GET /no/such/page": weirtype.RoleViewer, "GET /metrics": weirtype.RoleViewer,
		"GET /river/": weirtype.RoleViewer, "GET /river/api/jobs": weirtype.RoleViewer, "GET /river/api/queues": weirtype.RoleViewer,
		"POST /river/api/jobs/cancel": weirtype.RoleOperator, "POST /river/api/jobs/delete": weirtype.RoleOperator, "POST /river/api/jobs/retry": weirtype.RoleOperator,
		"PUT /river/api/queues/x/pause": weirtype.RoleOperator, "PUT /river/api/queues/x/resume": weirtype.RoleOperator, "PATCH /river/api/queues/x": weirtype.RoleOperator,
	}
	const spec = "GET /api/v1/openapi.json"
	paths := decodeResponse[document](t, s.Do(tokens[weirtype.RoleScanner], spec, "")).Paths
	require.Contains(t, paths, "/claims/complete")
	for path, methods := range paths {
		for method, operation := range methods {
			require.Equal(t, getExpectedRole(method, path), operation.Role, path)
			requiredRoles[strings.ToUpper(method)+" "+weirtype.APIPrefix+pathParameter.ReplaceAllString(path, "ci")] = operation.Role
		}
	}

	for _, token := range []string{"", revoked, "weir_unknown", "other"} {
		require.Equal(t, http.StatusUnauthorized, s.Do(token, spec, "").Status)
		for request := range requiredRoles {
			require.Equal(t, http.StatusUnauthorized, s.Do(token, request, "{}").Status, request)
		}
	}
	for request, requiredRole := range requiredRoles {
		for role, token := range tokens {
			reply := s.Do(token, request, "{}")
			if !role.Covers(requiredRole) {
				require.Equal(t, http.StatusForbidden, reply.Status, "%s as %s", request, role)
				continue
			}
			require.NotContains(t, []int{0, http.StatusUnauthorized, http.StatusForbidden, http.StatusInternalServerError}, reply.Status, "%s as %s: %s", request, role, reply.Body)
			require.NotContains(t, reply.Body, "no route has", request)
		}
	}
}

func TestOpenAPI_DeclaresIDsAsStrings(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	schemas := decodeResponse[document](t, s.Do(s.Token(weirtype.RoleViewer), "GET /api/v1/openapi.json", "")).Components.Schemas
	require.Contains(t, schemas["Target"].Properties, "id")
	for name, schema := range schemas {
		if id, ok := schema.Properties["id"]; ok {
			require.Contains(t, id.Type, "string", name)
		}
	}
}

func TestReadiness_FollowsDatabase(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	token := s.Token(weirtype.RoleViewer)
	// A probe also fails when the database is merely slow.
	isReady := func() bool { return s.Do("", "GET /readyz", "").Status == http.StatusOK }
	testutil.WaitUntil(t, "readiness", isReady)

	execSQL(t, s, "ALTER SCHEMA weir RENAME TO away")
	require.Equal(t, http.StatusServiceUnavailable, s.Do("", "GET /readyz", "").Status)
	require.Equal(t, http.StatusOK, s.Do("", "GET /healthz", "").Status)
	reply := s.Do(token, "GET /api/v1/status", "")
	require.Equal(t, http.StatusServiceUnavailable, reply.Status, "a database error is not an authentication failure")
	require.NotContains(t, reply.Body, "credentials")

	execSQL(t, s, "ALTER SCHEMA away RENAME TO weir")
	testutil.WaitUntil(t, "readiness to return", isReady)
}

func TestRoutes_AreAllInTheManual(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	manual, err := os.ReadFile("../../docs/reference/http.md")
	require.NoError(t, err)
	var missingRoutes []string
	for path, methods := range decodeResponse[document](t, s.Do(s.Token(weirtype.RoleViewer), "GET /api/v1/openapi.json", "")).Paths {
		for method := range methods {
			if route := strings.ToUpper(method) + " " + path; !regexp.MustCompile("`" + regexp.QuoteMeta(route) + "[`?]").Match(manual) {
				missingRoutes = append(missingRoutes, route)
			}
		}
	}
	require.Empty(t, missingRoutes, "add a row for each to docs/reference/http.md")
}
