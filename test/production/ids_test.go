//go:build integration

package production

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

// firstID is odd and above 2^53, so a float64 cannot hold it.
const firstID = 1<<53 + 1

func TestIntegrationIDs_AreExactAbove2To53(t *testing.T) {
	t.Parallel()
	databaseURL := pgtest.URL(t)
	pool := pgtest.Open(t, databaseURL)
	// Steps of two keep every id odd.
	executeSQL(t, pool, queryValue[string](t, pool, fmt.Sprintf(`
		SELECT string_agg(format('ALTER SEQUENCE %%s INCREMENT 2 RESTART %d', seqrelid::regclass), ';')
		FROM pg_sequence WHERE seqtypid = 'bigint'::regtype AND seqrelid <> 'weir.last_wake'::regclass
		  AND seqrelid::regclass::text NOT LIKE '%%config_versions%%'`, firstID)))

	f := newFixture(t, databaseURL)
	f.hub.Inject(fakehub.Match{Endpoint: fakehub.Search, Page: 2}, fakehub.Fault{Status: http.StatusNotFound})
	node, server := f.Serve("--config", f.configPath)
	testutil.WaitUntil(t, "a retry to be dispatched", func() bool {
		return queryValue[bool](t, pool, "SELECT EXISTS (SELECT FROM weir.retries WHERE attempts > 0)")
	})
	printed := f.RequireSuccess("--json", "retries").Stdout
	f.hub.ClearFaults()
	testutil.WaitUntil(t, "the retry to be finished", func() bool { return f.RequireSuccess("--json", "retries").Stdout == "" })
	f.holdAndScan()
	require.NotZero(t, queryValue[int](t, pool, fmt.Sprintf(
		"SELECT count(*) FROM weir.river_job WHERE kind = 'page_retry' AND (args->>'retry_id')::bigint = %d", firstID)))

	// One claim by a client that knows only JSON, and one by `weir work --server`.
	f.RequireSuccess("enqueue", "--source", "builds", "by HTTP", "by work")
	token := weirtest.RunJSON[struct{ Token string }](f.Weir, "token", "create", "--role", "operator")[0].Token
	callAPI := func(method, path, body string) string {
		request, err := http.NewRequestWithContext(t.Context(), method, server+"/api/v1"+path, strings.NewReader(body))
		require.NoError(t, err)
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		reply, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, response.StatusCode, "%s", reply)
		printed += strings.TrimSpace(string(reply)) + "\n"
		return string(reply)
	}
	var claimed map[string][]map[string]any
	require.NoError(t, json.Unmarshal([]byte(callAPI("POST", "/claims", `{"sources": ["builds"], "wait_seconds": 30}`)), &claimed))
	claim := claimed["claims"][0]
	require.Equal(t, queryValue[string](t, pool, "SELECT target_id::text FROM weir.leases WHERE NOT anchor"), claim["id"])
	claim["outcome"] = "done"
	body, err := json.Marshal(claimed)
	require.NoError(t, err)
	require.JSONEq(t, fmt.Sprintf(`{"accepted": [%q], "rejected": []}`, claim["id"]), callAPI("POST", "/claims/complete", string(body)))
	printed += f.WithEnv("WEIR_TOKEN="+token).RequireSuccess("work", "--source", "builds,hub", "--json", "--server", server, "--drain", "--allow-empty-report", "--", "true", "{}").Stdout
	f.waitUntilScanned("builds", buildCount+2)
	callAPI("GET", "/targets", "")
	callAPI("GET", "/status", "")

	for _, args := range [][]string{{"status"}, {"targets"}, {"passes"}, {"explain", "team/repo-0001"}, {"policy", "log"}, {"token", "list"}} {
		printed += f.RequireSuccess(append([]string{"--json"}, args...)...).Stdout
	}
	for _, file := range []string{"hold.plan", "reactivation.plan"} {
		manifest, err := os.ReadFile(f.Dir + "/" + file)
		require.NoError(t, err)
		printed += string(manifest)
	}
	printed += queryValue[string](t, pool, "SELECT string_agg(args::text, E'\\n') FROM weir.river_job")
	require.Contains(t, printed, fmt.Sprintf(`"%d"`, firstID))
	require.Empty(t, regexp.MustCompile(`"\w+": ?\[?900719925\d{7}`).FindAllString(printed, 5), "ids that a JavaScript or jq reader would round")
	require.Zero(t, node.Stop().Code)
}
