package dockerhub_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil/hubtest"
)

func TestRepositories_ReadsEveryPage(t *testing.T) {
	f := newFixture(t)
	names := fakehub.Names("team", 5)
	const term = "c++ & go?page=9#"
	f.SetSearch(term, names...)
	for kind, query := range map[string]string{config.DriverHubSearch: term, config.DriverHubNamespace: "team"} {
		d := f.newDriver(kind, "page_size: 2")
		var found []string
		for at := (&provider.Position{Number: 1}); at != nil; {
			page, err := d.Repositories(t.Context(), query, *at)
			require.NoError(t, err)
			require.EqualValues(t, 5, page.Total)
			found, at = append(found, page.Names...), page.Next
		}
		require.Equal(t, names, found)
		require.Equal(t, []int{1, 2, 3}, f.Pages(query))

		page, err := d.Repositories(t.Context(), "nobody", provider.Position{Number: 1})
		require.NoError(t, err, "an empty list is valid")
		require.Equal(t, provider.Page{Names: []string{}}, page)
	}
}

func TestRepositories_FailsOnUnexpectedResponse(t *testing.T) {
	f := newFixture(t)
	search, namespace := f.newSearchDriver(), f.newDriver(config.DriverHubNamespace)
	f.AddRepositories("nginx")
	for _, fault := range []fakehub.Fault{
		{Status: 404, Body: `{"count":0,"results":[]}`},
		{Status: 204},
		{Status: 200},
		{Body: fakehub.HTML},
		{Body: fakehub.EmptyObject},
		{Body: `null`},
		{Body: `[]`},
		{Body: `{"results":[]}`},
		{Body: `{"count":-1,"results":[]}`},
		{Body: `{"count":3,"results":null}`},
		{Body: `{"count":1,"results":[{"renamed":"nginx"}]}`},
		{Body: `{"count":1,"results":[null]}`},
		{Body: `{"count":0,"results":[]}<html>`},
		{Body: `{"count":0,"results":[]}}`},
		{CutOff: true},
		{Oversized: true},
	} {
		for _, endpoint := range []fakehub.Endpoint{fakehub.Search, fakehub.Namespace, fakehub.Tags} {
			f.Inject(fakehub.Match{Endpoint: endpoint}, fault)
		}
		expected := provider.BadReply
		if fault.Status == 404 {
			expected = provider.NotFound
		}
		_, tagsErr := f.listTags(search, "library/nginx", "")
		_, tagErr := f.listTags(search, "library/nginx", "latest")
		for _, err := range []error{f.search(search), f.search(namespace), tagsErr, tagErr} {
			require.Equal(t, expected, provider.AsFailure(err).Category, "%+v", fault)
		}
		f.ClearFaults()
	}
}

func TestListing_FailsOnUnboundedPagination(t *testing.T) {
	f := newFixture(t)
	d := f.newDriver(config.DriverHubNamespace)
	require.NoError(t, f.search(d))
	f.Inject(fakehub.Match{}, fakehub.Fault{Times: 10, Body: `{"count":2,"next":"more","results":[{"name":"same"}]}`})
	_, err := d.Repositories(t.Context(), "team", provider.Position{Number: 3})
	require.EqualError(t, err, "bad_reply (HTTP 200)")
	_, err = f.listTags(d, "team/app", "")
	require.EqualError(t, err, "bad_reply (HTTP 200)")
	require.Equal(t, 3, f.Count(fakehub.Tags))
}

func TestClient_BoundsRetriesOfTransientFailures(t *testing.T) {
	f := newFixture(t)
	d := f.newSearchDriver()
	searches := fakehub.Match{Endpoint: fakehub.Search}
	f.Inject(searches, fakehub.Fault{Status: 502, Times: 2})
	require.NoError(t, f.search(d))

	for status, expectedAttemptCount := range map[int]int{502: 3, 403: 1, 404: 1} {
		fault := f.Inject(searches, fakehub.Fault{Status: status})
		require.Equal(t, status, provider.AsFailure(f.search(d)).Status)
		require.Equal(t, expectedAttemptCount, fault.Hits())
		fault.Clear()
	}
}

func TestClient_FollowsNoLinkOrRedirect(t *testing.T) {
	f := newFixture(t)
	otherHub := hubtest.Start(t)
	d := f.newDriver(config.DriverHubNamespace)
	for _, endpoint := range []fakehub.Endpoint{fakehub.Login, fakehub.Namespace} {
		f.Inject(fakehub.Match{Endpoint: endpoint}, fakehub.Fault{Times: 1, Status: 307, Header: map[string]string{"Location": otherHub.URL}})
		require.EqualError(t, f.search(d), "bad_reply (HTTP 307)")
	}

	f.Inject(fakehub.Match{Page: 1}, fakehub.Fault{Body: fmt.Sprintf(`{"count":101,"next":%q,"results":[]}`, otherHub.URL)})
	f.Inject(fakehub.Match{Page: 2}, fakehub.Fault{Body: `{"count":101,"results":[{"name":"v1"}]}`})
	tags, err := f.listTags(d, "team/app", "")
	require.NoError(t, err)
	require.Len(t, tags, 1)
	require.Empty(t, otherHub.Requests(fakehub.Match{}))
}

func TestClient_RedactsFailuresAndStoredState(t *testing.T) {
	f := newFixture(t)
	const marker = "planted"
	var errs []error
	for _, endpoint := range []fakehub.Endpoint{fakehub.Tags, fakehub.Search, fakehub.Login} {
		for _, fault := range []fakehub.Fault{
			{Body: "<" + marker + ">"},
			{Body: `{"count":"planted","access_token":{"planted":1}}`},
			{Status: 302, Header: map[string]string{"Location": "/" + marker}},
			{Status: 429, Body: marker, Header: map[string]string{"Retry-After": marker}},
			{Status: 403, Body: marker},
			{Status: 200, Body: marker, Header: map[string]string{"Content-Encoding": "gzip"}},
			{Drop: true},
			{Status: 401, Body: marker},
		} {
			f.execSQL("UPDATE weir.budgets SET cooldown_until = now(); DELETE FROM weir.logins")
			f.Inject(fakehub.Match{Endpoint: endpoint}, fault)
			var err error
			if endpoint == fakehub.Tags {
				_, err = f.listTags(f.newSearchDriver(), marker+"/"+marker, "")
			} else {
				_, err = f.newSearchDriver().Repositories(t.Context(), marker, provider.Position{Number: 1})
			}
			require.IsType(t, &provider.Failure{}, err)
			errs = append(errs, err)
			f.ClearFaults()
		}
	}

	var stored string
	require.NoError(t, f.pool.QueryRow(t.Context(),
		"SELECT (SELECT json_agg(b) FROM weir.budgets b)::text || (SELECT json_agg(l) FROM weir.logins l)::text").Scan(&stored))
	for _, secret := range []string{marker, fakehub.BearerMarker, hubtest.Secret, hubtest.Username} {
		require.NotContains(t, stored, secret)
		for _, err := range errs {
			require.NotContains(t, fmt.Sprintf("%v %#v", err, err), secret)
		}
	}
}
