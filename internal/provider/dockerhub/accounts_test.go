package dockerhub_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/budget"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/hubtest"
)

const rejectedError = "credential_refused (HTTP 401)"

// searchConcurrently searches once with each driver, all at the same time.
func (f fixture) searchConcurrently(drivers ...provider.Driver) []error {
	results := make(chan error)
	for _, driver := range drivers {
		go func() { results <- f.search(driver) }()
	}
	errs := make([]error, len(drivers))
	for i := range errs {
		errs[i] = <-results
	}
	return errs
}

func TestLogin_IsSharedByConcurrentRequests(t *testing.T) {
	f := newFixture(t)
	d := f.newSearchDriver()
	for round := 1; round <= 2; round++ {
		require.Equal(t, make([]error, 8), f.searchConcurrently(d, d, d, d, d, d, d, d))
		require.Equal(t, round, f.Count(fakehub.Login))
		f.ExpireBearers()
	}
	for _, r := range f.Requests(fakehub.Match{Endpoint: fakehub.Search}) {
		require.NotEmpty(t, r.Bearer)
	}
}

func TestBearer_IsRenewedBeforeExpiry(t *testing.T) {
	f := newFixture(t)
	f.SetBearerLifetime(time.Second)
	// Searches succeed with any bearer, so no 401 can be what causes the second login.
	f.Inject(fakehub.Match{Endpoint: fakehub.Search}, fakehub.Fault{Body: `{"count":0,"results":[]}`})
	d := f.newSearchDriver()
	testutil.WaitUntil(t, "a second login", func() bool { return f.search(d) == nil && f.Count(fakehub.Login) >= 2 })
}

func TestBearer_ExpiryCostsOneLogin(t *testing.T) {
	f := newFixture(t)
	d := f.newSearchDriver(f.createAccounts("first", "second"))
	require.NoError(t, f.search(d))
	f.ExpireBearers()
	f.ResetLog()
	ctx, meter := provider.WithMeter(t.Context(), provider.Discovering)
	_, err := d.Repositories(ctx, "nginx", provider.Position{Number: 1})
	require.NoError(t, err)
	require.Equal(t, []string{"search 401", "login first 200", "search first 200"}, f.drainRequestLog())
	require.Equal(t, 3, meter.Sent())
}

func TestLogin_SearchRejectingANewBearerStartsCooldown(t *testing.T) {
	f := newFixture(t)
	accounts := f.createAccounts("first", "second")
	f.Inject(fakehub.Match{Endpoint: fakehub.Search, Account: "first"}, fakehub.Fault{Status: 401})
	require.NoError(t, f.search(f.newSearchDriver(accounts)))
	require.Equal(t, []string{"login first 200", "search first 401", "login first 200", "search first 401", "login second 200", "search second 200"}, f.drainRequestLog())
	require.EqualError(t, f.search(f.newSearchDriver(f.createAccounts("first"))), rejectedError)
	require.Empty(t, f.drainRequestLog())
}

func TestLogin_TwoExpiredBearersStartNoCooldown(t *testing.T) {
	f := newFixture(t)
	d := f.newSearchDriver()
	slow := f.Inject(fakehub.Match{Endpoint: fakehub.Search}, fakehub.Fault{Block: true, Times: 1})
	result := make(chan error)
	go func() { result <- f.search(d) }()
	<-slow.Reached()
	f.ExpireBearers()
	require.NoError(t, f.search(d))
	f.ExpireBearers()
	slow.Clear()
	require.NoError(t, <-result)
}

func TestLogin_RejectedCredentialIsTriedOnceAcrossNodes(t *testing.T) {
	f := newFixture(t)
	accounts := f.createAccounts("first")
	f.RevokeAccount("first")
	a, b := f.newSearchDriver(accounts), f.newSearchDriver(accounts)
	for _, err := range f.searchConcurrently(a, a, b, b, f.newSearchDriver(accounts), f.newSearchDriver(accounts)) {
		require.EqualError(t, err, rejectedError)
		require.InDelta(t, 14.5, provider.AsFailure(err).RetryAfter.Minutes(), 0.5)
	}
	require.Equal(t, []string{"login first 401"}, f.drainRequestLog())
	statuses, err := budget.Read(t.Context(), f.pool)
	require.NoError(t, err)
	require.Equal(t, 1, statuses[0].RestingCredentials)

	f.SetAccount("first", hubtest.Secret)
	f.execSQL("UPDATE weir.logins SET blocked_until = blocked_until - interval '13 minutes'")
	require.EqualError(t, f.search(f.newSearchDriver(accounts)), rejectedError)
	require.Empty(t, f.drainRequestLog())
	f.execSQL("UPDATE weir.logins SET blocked_until = blocked_until - interval '2 minutes'")
	require.NoError(t, f.search(a))
}

func TestLogin_ChangedSecretIsTriedImmediately(t *testing.T) {
	f := newFixture(t)
	f.SetAccount(hubtest.Username, "rotated")
	d := f.newSearchDriver()
	require.EqualError(t, f.search(d), rejectedError)
	require.NoError(t, os.WriteFile(f.TokenFile, []byte("rotated"), 0o600))
	require.NoError(t, f.search(d))
}

func TestLogin_SecondAccountReplacesARejectedOne(t *testing.T) {
	f := newFixture(t)
	d := f.newSearchDriver(f.createAccounts("first", "second"))
	require.NoError(t, f.search(d))
	f.RevokeAccount("first")
	f.ResetLog()
	require.NoError(t, f.search(d))
	require.NoError(t, f.search(d))
	require.Equal(t, []string{"search 401", "login first 401", "login second 200", "search second 200", "search second 200"}, f.drainRequestLog())
}

func TestLogin_SecondAccountIsNotUsedAfter429Or403(t *testing.T) {
	f := newFixture(t)
	accounts := f.createAccounts("first", "second")
	for _, endpoint := range []fakehub.Endpoint{fakehub.Login, fakehub.Search} {
		for status, category := range map[int]provider.Category{429: provider.RateLimited, 403: provider.Forbidden, 500: provider.ServerError} {
			fault := f.Inject(fakehub.Match{Endpoint: endpoint}, fakehub.Fault{Status: status})
			require.Equal(t, category, provider.AsFailure(f.search(f.newSearchDriver(accounts))).Category)
			fault.Clear()
			f.execSQL("UPDATE weir.budgets SET cooldown_until = now()")
		}
	}
	require.Empty(t, f.Requests(fakehub.Match{Account: "second"}))
}

func TestLogin_SendsNothingWithoutCredentials(t *testing.T) {
	f := newFixture(t)
	d := f.newSearchDriver("accounts: [{username_env: WEIR_TEST_UNSET_USER, token_env: WEIR_TEST_UNSET_TOKEN}]")
	require.EqualError(t, f.search(d), "no_credentials")
	_, err := f.listTags(d, "library/nginx", "")
	require.EqualError(t, err, "no_credentials")
	require.Empty(t, f.drainRequestLog())
}

func TestLogin_FailureDoesNotFallBackToAnonymous(t *testing.T) {
	f := newFixture(t)
	for _, fault := range []fakehub.Fault{
		{Body: fakehub.EmptyObject}, {Body: fakehub.HTML}, {Body: `{"access_token":"two\nlines"}`}, {Status: 404}, {Status: 403}, {Status: 401},
	} {
		in := f.Inject(fakehub.Match{Endpoint: fakehub.Login}, fault)
		require.Error(t, f.search(f.newSearchDriver()))
		require.Equal(t, 1, in.Hits())
		in.Clear()
	}
	require.Zero(t, f.Count(fakehub.Search))
}

func TestLogin_CancellationDoesNotAffectOtherCallers(t *testing.T) {
	f := newFixture(t)
	d := f.newSearchDriver()
	blocked := f.Inject(fakehub.Match{Endpoint: fakehub.Login}, fakehub.Fault{Block: true, Times: 1})
	ctx, cancel := context.WithCancel(t.Context())
	first, others := make(chan error), make(chan []error)
	go func() {
		_, err := d.Repositories(ctx, "nginx", provider.Position{Number: 1})
		first <- err
	}()
	<-blocked.Reached()
	otherNode := f.newSearchDriver()
	go func() { others <- f.searchConcurrently(d, d, otherNode) }()
	require.Never(t, func() bool { return f.Count(fakehub.Login) > 1 }, 200*time.Millisecond, 10*time.Millisecond)
	cancel()
	require.ErrorIs(t, <-first, context.Canceled)
	require.Equal(t, make([]error, 3), <-others)
}

func TestLogin_RepositoryThatAnswers401FailsAlone(t *testing.T) {
	f := newFixture(t)
	d := f.newSearchDriver(f.createAccounts("first", "second"))
	f.Inject(fakehub.Match{Endpoint: fakehub.Tags}, fakehub.Fault{Status: 401})
	_, err := f.listTags(d, "team/private", "")
	require.EqualError(t, err, "forbidden (HTTP 401)")
	require.False(t, provider.AsFailure(err).Exhausted())
	require.Equal(t, 2, f.Count(fakehub.Login))

	f.ResetLog()
	require.NoError(t, f.search(d))
	require.Equal(t, []string{"search first 200"}, f.drainRequestLog())
	require.NoError(t, f.search(f.newSearchDriver(f.createAccounts("first"))), "another node")
}
