package server_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/service"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/servertest"
)

func TestScope_LimitsClaims(t *testing.T) {
	t.Parallel()
	ctx, pool := t.Context(), pgtest.Pool(t)
	configtest.Publish(t, pool, "scanners: [a, b]\nsources: {ci: {driver: external, platform: github}, other: {driver: external, platform: gitlab}}")
	direct := service.New(pool, service.Options{Direct: true})
	t.Cleanup(direct.Close)
	for _, source := range []string{"ci", "other"} {
		_, err := direct.Enqueue(ctx, []string{"job of " + source}, weirtype.EnqueueOptions{Source: source})
		require.NoError(t, err)
	}
	_, _, scoped := openBackends(t, servertest.Start(t, pool), weirtype.TokenRequest{
		Role: weirtype.RoleScanner, Name: "builder", Scanners: []string{"a"}, Sources: []string{"ci"},
	})

	own, err := scoped.Claim(ctx, weirtype.ClaimRequest{Owner: "anyone", Limit: 10, Lease: time.Hour})
	require.NoError(t, err)
	require.Len(t, own, 1)
	require.Equal(t, "ci", own[0].Source)

	for scanner, source := range map[string]string{"a": "other", "b": "ci"} {
		request := weirtype.ClaimRequest{Scanner: scanner, Sources: []string{source}, Owner: "anyone", Lease: time.Hour}
		_, err := scoped.Claim(ctx, request)
		require.ErrorIs(t, err, weirtype.ErrForbidden)
		claims, err := direct.Claim(ctx, request)
		require.NoError(t, err)
		lease := claims[0].Lease
		acks, contents := []weirtype.Ack{{Lease: lease, Outcome: weirtype.Done}}, []weirtype.ContentRequest{{Lease: lease, Digest: "content"}}
		_, err = direct.AcquireContents(ctx, contents)
		require.NoError(t, err)
		require.NoError(t, direct.SubmitContent(ctx, lease, time.Hour))

		_, completeErr := scoped.Complete(ctx, acks)
		_, _, exchangeErr := scoped.Exchange(ctx, acks, weirtype.ClaimRequest{Owner: "anyone"})
		_, renewErr := scoped.Renew(ctx, []weirtype.Lease{lease}, time.Hour)
		_, reserveErr := scoped.Reserve(ctx, []weirtype.Lease{lease}, time.Hour)
		_, acquireErr := scoped.AcquireContents(ctx, contents)
		for i, err := range []error{
			completeErr, exchangeErr, renewErr, reserveErr, acquireErr,
			scoped.SubmitContent(ctx, lease, time.Hour), scoped.IngestContent(ctx, "content", lease.Token, nil),
		} {
			require.ErrorIs(t, err, weirtype.ErrForbidden, "call %d", i)
		}
		_, err = direct.Complete(ctx, acks)
		require.NoError(t, err)
	}

	_, _, err = scoped.Exchange(ctx, []weirtype.Ack{{Lease: own[0].Lease, Outcome: weirtype.Done}}, weirtype.ClaimRequest{Owner: "anyone"})
	require.NoError(t, err)
	var deliverers []string
	require.NoError(t, pool.QueryRow(ctx, "SELECT array_agg(delivered_by ORDER BY finished_at) FROM weir.results").Scan(&deliverers))
	databaseUser := "database:" + pool.Config().ConnConfig.User
	require.Equal(t, []string{databaseUser, databaseUser, "token:builder"}, deliverers)
}
