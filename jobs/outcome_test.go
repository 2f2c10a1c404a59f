package jobs_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/provider/drivers"
	"github.com/weirq/weir/jobs"
)

func TestJobState_FailedRetryShowsCategory(t *testing.T) {
	f := newFixture(t)
	f.SetSearch("a", fakehub.Names("a", 4)...)
	f.Inject(fakehub.Match{Query: "a", Page: 2}, fakehub.Fault{Status: 403})
	f.publish("queries: [a]", "retry: {backoff_min: 1ms}")

	f.startNode(jobs.Options{})

	f.waitForRows(1, "river_job WHERE kind = 'page_retry' AND state = 'discarded' AND errors[1]->>'error' = 'forbidden (HTTP 403)'")
	f.waitForRows(1, "river_job WHERE kind = 'query_pass' AND state = 'completed' AND metadata->'output'->>'cause' = 'forbidden (HTTP 403)'")
	require.Zero(t, f.countRows("river_job WHERE kind = 'page_retry' AND state = 'completed'"))
}

type factoryWithoutCredentials struct{ provider.Factory }

func (factoryWithoutCredentials) CheckCredentials(config.Source) error {
	return errors.New("no account")
}

func TestRunner_NodeWithoutCredentialsLeavesPassToAnother(t *testing.T) {
	f := newFixture(t)
	f.SetSearch("a", "nginx")
	f.publish("queries: [a]", "retry: {lease: 1h}")
	f.exec("INSERT INTO weir.nodes (id, version, seen_at) VALUES ('other', '', now() + '1h')")

	f.startNode(jobs.Options{Drivers: factoryWithoutCredentials{drivers.New(f.pool, drivers.Options{})}})
	f.waitForRows(1, "river_job WHERE kind = 'query_pass' AND metadata ? 'snoozes'")
	require.Zero(t, f.countRows("passes"))

	f.startNode(jobs.Options{NodeID: "other"})
	f.waitForRows(1, "passes WHERE outcome = 'completed'")
}
