package resolver_test

import (
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil/hubtest"
)

func TestPoll_ChangedSettingsRetryFailedAnchorsImmediately(t *testing.T) {
	f := newFixture(t)
	const backoff = "retry: {backoff_min: 1h}"
	f.publishSearchSource(backoff)
	f.seedRepositories("", "team", 1)
	f.hub.Inject(fakehub.Match{Endpoint: fakehub.Tags}, fakehub.Fault{Status: http.StatusForbidden})
	require.Equal(t, 1, f.resolveAll())

	f.publishSearchSource(backoff, "queries: [unrelated]")
	f.Resolver = f.newResolver()
	require.Zero(t, f.resolveAll(), "neither a restart nor a query affects the listing")

	f.publishSearchSource(backoff, "resolver: {max_tags: 9}")
	require.Equal(t, 1, f.resolveAll())

	f.hub.SetAccount(hubtest.Username, "rotated")
	require.NoError(t, os.WriteFile(f.hub.TokenFile, []byte("rotated"), 0o600))
	f.hub.ClearFaults()
	require.Equal(t, 1, f.resolveAll())
	require.Equal(t, []string{"done 1"}, f.listAnchors())
}

func TestPoll_ChangedCredentialEndsDispatchPause(t *testing.T) {
	f := newFixture(t)
	tokenFile := hubtest.TokenFile(t, "wrong")
	f.publishSearchSource("retry: {backoff_min: 1h}", fmt.Sprintf("accounts: [{username: %s, token_file: %q}]", hubtest.Username, tokenFile))
	f.seedRepositories("", "team", 1)
	require.Equal(t, 1, f.resolveAll())

	require.NoError(t, os.WriteFile(tokenFile, []byte(hubtest.Secret), 0o600))
	require.Equal(t, 1, f.resolveAll())
	require.Equal(t, []string{"done 1"}, f.listAnchors())
}

func TestResolve_NodeWithoutCredentialsReleasesAnchor(t *testing.T) {
	f := newFixture(t)
	f.publishSearchSource()
	f.seedRepositories("", "team", 1)
	task := f.dispatchOne()

	require.NoError(t, os.Remove(f.hub.TokenFile))
	require.Equal(t, &provider.Failure{Category: provider.NoCredentials}, f.Resolve(t.Context(), task))
	require.Equal(t, []string{"pending 0"}, f.listAnchors())
	require.Empty(t, f.dispatchTasks())

	require.NoError(t, os.WriteFile(f.hub.TokenFile, []byte(hubtest.Secret), 0o600))
	require.Equal(t, 1, f.resolveAll())
	require.Equal(t, []string{"done 1"}, f.listAnchors())
}

func TestResolve_UnauthorizedRepositoryFailsAlone(t *testing.T) {
	f := newFixture(t)
	f.publishSearchSource("resolver: {concurrency: 1}")
	f.seedRepositories("", "team", 3)
	f.hub.Inject(fakehub.Match{Endpoint: fakehub.Tags, Repository: "team/repo-0001"}, fakehub.Fault{Status: http.StatusUnauthorized})
	require.Equal(t, 3, f.resolveAll())
	require.Equal(t, []string{"deferred 1 forbidden", "done 1", "done 1"}, f.listAnchors())
	require.Equal(t, []string{"401"}, f.queryColumn(`SELECT http_status FROM weir.listings WHERE http_status IS NOT NULL`))
}
