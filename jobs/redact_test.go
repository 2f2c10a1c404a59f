package jobs_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/provider/drivers"
	"github.com/weirq/weir/internal/testutil/hubtest"
	"github.com/weirq/weir/jobs"
)

func TestRunner_RedactsDiagnostics(t *testing.T) {
	f := newFixture(t)
	f.SetSearch("a", fakehub.Names("marker", 12)...)
	f.SetSearch("b", "marker/not:valid")
	f.Inject(fakehub.Match{Query: "a", Page: 2}, fakehub.Fault{Status: 500, Body: "marker in a body", Header: map[string]string{"Location": "marker"}})
	f.Inject(fakehub.Match{Query: "a", Page: 3}, fakehub.Fault{Body: "<marker>\x00"})
	f.Inject(fakehub.Match{Repository: "marker/repo-0001"}, fakehub.Fault{Status: 403, Body: "marker in a body"})
	// The database quotes the target when it first rejects page 5, and a digest.
	f.exec(`CREATE SEQUENCE rejections;
		CREATE FUNCTION reject_insert() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF NEW.kind = 'digest' OR nextval('rejections') = 1 THEN RAISE 'marker in an error about %', NEW.target; END IF;
			RETURN NEW;
		END $$;
		CREATE TRIGGER reject_insert BEFORE INSERT ON weir.target_queue FOR EACH ROW WHEN (NEW.target ~ '0009$|0002@') EXECUTE FUNCTION reject_insert()`)
	f.publish("queries: [a, b]", "pass_interval: 0s", "retry: {backoff_min: 10ms, backoff_max: 100ms}")
	var panicked atomic.Bool
	set := drivers.New(f.pool, drivers.Options{Observe: func(_ string, _ provider.Purpose, c provider.Category) {
		if c == provider.ServerError && !panicked.Swap(true) {
			panic("marker in a panic \x00")
		}
	}})

	stop := f.startNode(jobs.Options{Drivers: set})
	for _, category := range []string{"panic", "database (SQLSTATE P0001)"} {
		f.waitForRows(1, fmt.Sprintf("river_job WHERE kind = 'query_pass' AND errors[1]->>'error' = '%s'", category))
	}
	f.waitForRows(1, "river_job WHERE kind = 'resolver_anchor' AND errors[1]->>'error' = 'database (SQLSTATE P0001)'")
	f.waitForRows(1, "listings WHERE category = 'forbidden'")
	f.waitForRows(1, "passes WHERE category = 'invalid_name'")
	f.waitForRows(2, "retries WHERE history <> '[]'")
	stop()

	diagnostics := map[string]string{"the log": f.log.String()}
	for _, table := range []string{"river_job", "passes", "retries", "rotations", "query_states", "listings", "logins", "budgets"} {
		diagnostics[table] = queryValue[string](f, "SELECT coalesce(string_agg(r::text, ' '), '') FROM weir."+table+" r")
	}
	forbidden := []string{"marker", hubtest.Secret, f.Requests(fakehub.Match{Endpoint: fakehub.Search})[0].Bearer}
	for where, text := range diagnostics {
		for _, word := range forbidden {
			require.False(t, strings.Contains(text, word), "%s holds %q:\n%s", where, word, text)
		}
	}
	require.Contains(t, diagnostics["the log"], "level=DEBUG")
	require.Contains(t, diagnostics["the log"], "category=server_error status=500")
}
