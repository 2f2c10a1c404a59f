package budget

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil/hubtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

func newTransport(pool *pgxpool.Pool, perMinute int) *Transport {
	return &Transport{Budget: New(pool, host, perMinute), Base: &http.Transport{DisableKeepAlives: true}}
}

// logIn sends the one request that the fake Hub serves without a bearer, and returns
// how many requests the meter counted.
func logIn(ctx context.Context, transport *Transport, url string) (int, error) {
	ctx, meter := provider.WithMeter(ctx, provider.Discovering)
	body := fmt.Sprintf(`{"identifier":%q,"secret":%q}`, hubtest.Username, hubtest.Secret)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/v2/auth/token", strings.NewReader(body))
	if err != nil {
		return 0, err
	}
	resp, err := transport.RoundTrip(req)
	if err == nil {
		defer resp.Body.Close()
		_, err = io.ReadAll(resp.Body)
	}
	return meter.Sent(), err
}

func readStatus(t *testing.T, pool *pgxpool.Pool) weirtype.Budget {
	t.Helper()
	statuses, err := Read(t.Context(), pool)
	require.NoError(t, err)
	require.Len(t, statuses, 1)
	return statuses[0]
}

func TestTransport_SendsNothingDuringCooldown(t *testing.T) {
	t.Parallel()
	pool, hub := pgtest.Pool(t), hubtest.Start(t)
	first, second := newTransport(pool, 60_000), newTransport(pool, 60_000)
	_, err := logIn(t.Context(), second, hub.URL)
	require.NoError(t, err)

	hub.Inject(fakehub.Match{}, fakehub.Fault{Times: 1, Status: 429, Header: map[string]string{"Retry-After": "600"}})
	sent, err := logIn(t.Context(), first, hub.URL)
	require.Equal(t, &provider.Failure{Category: provider.RateLimited, Status: 429, RetryAfter: 10 * time.Minute}, err)
	require.Equal(t, 1, sent)
	require.NoError(t, second.Budget.applyRateLimit(t.Context(), rateLimit{pause: time.Second}), "a shorter pause must not replace it")

	for _, transport := range []*Transport{first, second, newTransport(pool, 60_000)} {
		sent, err := logIn(t.Context(), transport, hub.URL)
		require.EqualError(t, err, "cooldown")
		require.InDelta(t, 9, provider.AsFailure(err).RetryAfter.Minutes(), 1)
		require.Zero(t, sent)
	}
	require.Equal(t, 2, hub.Count(fakehub.Login))
	require.Zero(t, countGranted(t, second.Budget, provider.Resolving, 10), "a cooldown must not use up the budget")
	require.NotNil(t, readStatus(t, pool).CooldownUntil)

	execSQL(t, pool, "UPDATE weir.budgets SET cooldown_until = now()")
	require.Nil(t, readStatus(t, pool).CooldownUntil)
	_, err = logIn(t.Context(), first, hub.URL)
	require.NoError(t, err)
}

func TestTransport_DeliversLastAllowedReplyAndStartsCooldown(t *testing.T) {
	t.Parallel()
	pool, hub := pgtest.Pool(t), hubtest.Start(t)
	hub.EnforceLimit(1)
	_, err := logIn(t.Context(), newTransport(pool, 60_000), hub.URL)
	require.NoError(t, err)
	_, err = logIn(t.Context(), newTransport(pool, 60_000), hub.URL)
	require.EqualError(t, err, "cooldown")
	require.Equal(t, 1, hub.Count(fakehub.Login))
}

func TestTransport_AppliesAnnouncedLimitUntilItRisesOrExpires(t *testing.T) {
	t.Parallel()
	pool, hub := pgtest.Pool(t), hubtest.Start(t)
	transport := newTransport(pool, 2000)
	announce := func(limit int) {
		hub.AnnounceLimit(limit)
		_, err := logIn(t.Context(), transport, hub.URL)
		require.NoError(t, err)
	}
	burst := func() int {
		setTokens(t, pool, 1e6)
		execSQL(t, pool, "UPDATE weir.budgets SET discovery_streak = 0")
		return countGranted(t, New(pool, host, 2000), provider.Discovering, 1000)
	}

	announce(200)
	require.Equal(t, 200, readStatus(t, pool).PerMinute)
	require.Equal(t, 11, burst())
	announce(5000)
	require.Equal(t, 101, burst())
	announce(200)
	execSQL(t, pool, "UPDATE weir.budgets SET announced_until = now()")
	require.Equal(t, 101, burst())
	announce(200)
	require.Equal(t, 11, burst())
}

func TestTransport_CategorizesErrors(t *testing.T) {
	t.Parallel()
	pool := pgtest.Pool(t)
	for expected, fault := range map[string]fakehub.Fault{
		"network":              {Drop: true},
		"bad_reply (HTTP 200)": {Oversized: true},
		"bad_reply (HTTP 201)": {CutOff: true, Status: 201, Body: "some text"},
	} {
		hub := hubtest.Start(t)
		hub.Inject(fakehub.Match{}, fault)
		sent, err := logIn(t.Context(), newTransport(pool, 60_000), hub.URL)
		require.EqualError(t, err, expected)
		require.Equal(t, 1, sent)
	}

	hub := hubtest.Start(t)
	_, err := logIn(t.Context(), newTransport(pool, 60_000), "https://"+hub.Host)
	require.EqualError(t, err, "tls")

	for expected, cause := range map[string]error{
		"dns":     &net.OpError{Op: "dial", Err: &net.DNSError{Name: "marker", IsTimeout: true}},
		"network": errors.New("marker"),
	} {
		transport := newTransport(pool, 60_000)
		transport.Base = &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return nil, cause }}
		_, err := logIn(t.Context(), transport, hub.URL)
		require.EqualError(t, err, expected)
	}
}

func TestTransport_TimeoutStartsAtTheGrant(t *testing.T) {
	t.Parallel()
	pool, hub := pgtest.Pool(t), hubtest.Start(t)
	transport := newTransport(pool, 60_000)
	transport.Timeout = 100 * time.Millisecond
	countGranted(t, transport.Budget, provider.Discovering, 1)
	setTokens(t, pool, 0)
	hub.Inject(fakehub.Match{}, fakehub.Fault{Block: true})

	result := make(chan error, 1)
	go func() {
		_, err := logIn(t.Context(), transport, hub.URL)
		result <- err
	}()
	require.Never(t, func() bool { return len(result) > 0 }, 3*transport.Timeout, 10*time.Millisecond)
	setTokens(t, pool, 5)
	require.EqualError(t, <-result, "timeout")
}

func TestTransport_CancellationIsNotAFailure(t *testing.T) {
	t.Parallel()
	hub := hubtest.Start(t)
	transport := newTransport(pgtest.Pool(t), 60_000)
	transport.Observe = func(string, provider.Purpose, provider.Category) { t.Error("a cancelled request was observed") }
	blocked := hub.Inject(fakehub.Match{}, fakehub.Fault{Block: true})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-blocked.Reached()
		cancel()
	}()
	_, err := logIn(ctx, transport, hub.URL)
	require.ErrorIs(t, err, context.Canceled)
}
