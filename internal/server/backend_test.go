package server_test

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/apiclient"
	"github.com/weirq/weir/internal/core/auth"
	"github.com/weirq/weir/internal/service"
	"github.com/weirq/weir/internal/testutil/servertest"
)

// callOperation calls a Backend method with placeholder arguments and returns its error.
func callOperation(ctx context.Context, backend service.Backend, name string) (err error) {
	method := reflect.ValueOf(backend).MethodByName(name)
	arguments := []reflect.Value{reflect.ValueOf(ctx)}
	for _, parameter := range slices.Collect(method.Type().Ins())[1:] {
		argument := reflect.New(parameter).Elem()
		switch parameter.Kind() {
		case reflect.String:
			argument.SetString(strings.Repeat("a", 64)) // valid as a name and as a hash
		case reflect.Interface:
			argument.Set(reflect.ValueOf(new(bytes.Buffer)))
		}
		arguments = append(arguments, argument)
	}
	results := method.Call(arguments)
	result := results[len(results)-1]
	if result.Kind() == reflect.Func {
		for _, result = range result.Seq2() {
			break
		}
	}
	if result.Kind() == reflect.Interface {
		err, _ = reflect.TypeAssert[error](result)
	}
	return err
}

func listOperations() (names []string) {
	for method := range reflect.TypeFor[service.Backend]().Methods() {
		if method.Name != "Close" {
			names = append(names, method.Name)
		}
	}
	return names
}

// openBackends returns the service and its HTTP client, as a new token's holder sees them.
func openBackends(t *testing.T, s *servertest.Server, request weirtype.TokenRequest) (ctx context.Context, local, remote service.Backend) {
	t.Helper()
	token, err := auth.CreateToken(t.Context(), s.Pool, request)
	require.NoError(t, err)
	httpRequest := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
	httpRequest.Header.Set("Authorization", "Bearer "+token.Secret)
	ctx, finish, err := auth.NewAuthenticator(s.Pool).Authenticate(httpRequest)
	require.NoError(t, err)
	t.Cleanup(finish)

	local = service.New(s.Pool, service.Options{})
	t.Cleanup(local.Close)
	remote, err = apiclient.New(s.URL, token.Secret, apiclient.Options{})
	require.NoError(t, err)
	t.Cleanup(remote.Close)
	return ctx, local, remote
}

func TestBackend_EveryRouteDeclaresItsOperationsRole(t *testing.T) {
	t.Parallel()
	ctx, local, remote := openBackends(t, startServer(t), weirtype.TokenRequest{Role: weirtype.RoleWebhook})
	for _, name := range listOperations() {
		// Each error names the required role: the service's, and the route's.
		expected := callOperation(ctx, local, name)
		require.ErrorIs(t, expected, weirtype.ErrForbidden, name)
		require.EqualError(t, callOperation(ctx, remote, name), expected.Error(), name)
	}
}

func TestBackend_EveryOperationAppliesOrRejectsAScope(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	// These succeed for any scope when they name no lease, or are covered by TestScope_LimitsClaims and TestScope_LimitsReports.
	claimOperations := []string{"SecretEnv", "Scanner", "GetRemainingWork", "SelectProbe", "Claim", "Exchange", "Complete", "Renew", "Reserve", "AcquireContents", "SubmitContent", "IngestContent", "UploadReport", "CopyInput", "CopyReport"}
	// TestScope_FiltersCoverageExplainAndSearch covers these.
	coverageOperations := []string{"ListCoverage", "GetCoverageSummary", "WriteCoverageBundle", "Explain", "SearchTargets"}
	// The tests of internal/inspect/findings, and the gate's end-to-end test, cover these.
	findingOperations := []string{"PollGate", "GetPackagePage", "GetFindingPage", "GetAdvisoryPage", "GetImageSummaries", "DiffImages"}
	for _, scope := range []weirtype.Scope{{Sources: []string{"a", "b"}}, {Scanners: []string{"a", "b"}}} {
		ctx, local, _ := openBackends(t, s, weirtype.TokenRequest{Role: weirtype.RoleOperator, Scope: scope})
		for _, name := range listOperations() {
			if !slices.Contains(slices.Concat(claimOperations, coverageOperations, findingOperations), name) {
				require.ErrorIs(t, callOperation(ctx, local, name), weirtype.ErrForbidden, name)
			}
		}
	}
}

func TestScope_LimitsEnqueueAndRejectsBrowsers(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	token, err := auth.CreateToken(t.Context(), s.Pool, weirtype.TokenRequest{Role: weirtype.RoleOperator, Sources: []string{"ci"}})
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, s.Do(token.Secret, "POST /api/v1/enqueue", `{"targets":["a"]}`).Status)
	require.Equal(t, http.StatusForbidden, s.Do(token.Secret, "POST /api/v1/enqueue", `{"source":"hub","targets":["a"]}`).Status)
	for _, request := range []string{"GET /", "GET /metrics", "GET /river/api/jobs", "GET /api/v1/status"} {
		require.Equal(t, http.StatusForbidden, s.Do(token.Secret, request, "").Status, request)
	}
	reply, _ := logIn(s, token.Secret, "")
	require.Equal(t, http.StatusForbidden, reply.Status)
}
