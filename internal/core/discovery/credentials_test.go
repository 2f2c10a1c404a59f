package discovery_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil/hubtest"
)

func TestTick_DispatchesNothingWithoutCredentials(t *testing.T) {
	f := newFixtureWithGap(t)
	f.publishSettings("accounts: [{username_env: WEIR_TEST_NO_USER, token_env: WEIR_TEST_NO_TOKEN}]")
	f.skipPassInterval()
	f.execSQL("UPDATE weir.retries SET due_at = now()")
	f.ResetLog()

	for range 3 {
		require.Empty(t, f.runTick())
	}

	require.Empty(t, f.Requests(fakehub.Match{}))
	require.Len(t, f.listPasses(), 1)

	f.publishSettings()
	require.Len(t, f.runTick(), 2)
}

func TestCrawler_FailsClosedWithoutUsableAccount(t *testing.T) {
	t.Parallel()
	for category, breakAccount := range map[string]func(*fixture){
		"credential_refused": func(f *fixture) { f.RevokeAccount(hubtest.Username) },
		"no_credentials":     func(f *fixture) { require.NoError(f.t, os.Remove(f.TokenFile)) },
	} {
		t.Run(category, func(t *testing.T) {
			f := newFixtureWithGap(t)
			f.clearFaults()
			jobs := []job{f.dispatchRetry("page_retry"), f.dispatchPass()}
			breakAccount(f)
			f.restartCrawler()

			for _, j := range jobs {
				require.NoError(t, f.runJob(j))
			}

			require.Zero(t, f.Count(fakehub.Search))
			require.Equal(t, "a ordinary completed_with_retries 0 0", describePass(f.getLastPass()))
			retries := f.listRetries()
			require.Len(t, retries, 2)
			for _, r := range retries {
				require.Equal(t, category, *r.Category)
			}
		})
	}
}
