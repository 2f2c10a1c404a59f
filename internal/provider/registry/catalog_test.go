package registry_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/testutil/registrytest"
)

func TestCatalog_NamedRepositorySendsNoRequest(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	page, err := newDriver(t, r).Repositories(t.Context(), app, provider.Position{Number: 1})
	require.NoError(t, err)
	require.Equal(t, provider.Page{Names: []string{app}}, page)
	require.Zero(t, r.Count(""))
}

func TestCatalog_PatternsSelectNames(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	all := []string{"base", "team/app", "team/tools/lint", "teamwork/app"}
	for _, name := range all {
		r.PushImage(name, "latest", "one", amd64)
	}
	driver := newDriver(t, r)
	for pattern, expected := range map[string][]string{
		"*":       {"base"},
		"team/*":  {"team/app"},
		"*/app":   {"team/app", "teamwork/app"},
		"team/**": {"team/app", "team/tools/lint"},
		"**":      all,
	} {
		page, err := driver.Repositories(t.Context(), pattern, provider.Position{Number: 1})
		require.NoError(t, err)
		require.ElementsMatch(t, expected, page.Names, pattern)
	}
}

func TestCatalog_AbsentIsNotAMissingRepository(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	r.StubResponse("/_catalog", http.StatusNotFound, "")
	r.StubResponse("/strict/_catalog", http.StatusBadRequest, "")
	driver := newDriver(t, r)
	for _, pattern := range []string{"team/*", "strict/*", "**"} {
		_, err := listRepositories(t, driver, pattern)
		require.EqualError(t, err, "no_catalog (HTTP 404)")
	}

	r.ClearStubs()
	r.PushImage(app, "latest", "one", amd64)
	r.PushImage("team/web", "latest", "one", amd64)
	r.SetPagination(1, "")
	r.StubResponse("cursor=1", http.StatusNotFound, "")
	_, err := listRepositories(t, driver, "team/*")
	require.EqualError(t, err, "bad_reply (HTTP 404)")
}

func TestCatalog_InvalidNamesAreReturnedWithBoundedLength(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	long := "team/" + strings.Repeat("x", 1<<20)
	r.StubResponse("/_catalog", http.StatusOK, `{"repositories":["team/a:b","team/`+"\xff"+`","`+long+`","team/app"]}`)
	names, err := listRepositories(t, newDriver(t, r), "team/*")
	require.NoError(t, err)
	require.Equal(t, []string{"team/a:b", "team/\uFFFD", long[:300] + " [truncated]", app}, names)
}

func TestCatalog_PageWithTooManyNamesIsRejected(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	r.StubResponse("/_catalog", http.StatusOK, `{"repositories":[`+strings.Repeat(`"",`, 1_000_001)+`""]}`)
	_, err := listRepositories(t, newDriver(t, r), "team/*")
	require.EqualError(t, err, "bad_reply (HTTP 200)")
}
