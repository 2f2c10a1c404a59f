//go:build chaos

package chaos

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil"
)

// Each case loses a leader that holds the pass lease and every resolver lease,
// with every interval at its default.
func TestChaos_WorkResumesWithinOneMinute(t *testing.T) {
	t.Parallel()
	for name, failLeader := range map[string]func(d *deployment, leader *process, unblockHub func()){
		"the leader is killed": func(_ *deployment, leader *process, unblockHub func()) {
			leader.stopWithSignal(syscall.SIGKILL)
			unblockHub()
		},
		// As with a frozen or partitioned machine, the connection stays open
		// and the transaction keeps its locks.
		"the leader freezes in a transaction": func(d *deployment, leader *process, unblockHub func()) {
			page := d.databaseProxy.addTrigger(`UPDATE weir\.passes SET pages`, "")
			d.t.Cleanup(func() { close(page.release) })
			unblockHub()
			require.True(d.t, d.databaseProxy.waitForTrigger(page, testutil.Timeout), "the leader wrote no page")
			leader.sendSignal(syscall.SIGSTOP)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDeployment(t)
			d.hub.SetSearch("app", fakehub.Names("found", 5)...)
			d.hub.AddRepositories("given/app")
			blockedRequests := d.hub.Inject(fakehub.Match{FromPage: 1}, fakehub.Fault{Block: true})
			d.weir.Apply("sources:\n" + d.hub.Source("hub", "dockerhub-search", "queries: [app]", "requests_per_minute: 150"))
			d.weir.RequireSuccess("enqueue", "given/app")

			leader := d.addNode().waitUntilReady(t)
			testutil.WaitUntil(t, "a pass and a listing", func() bool { return d.hub.Count(fakehub.Search) > 0 && d.hub.Count(fakehub.Tags) > 0 })
			testutil.WaitUntil(t, "the first node to lead", func() bool { return d.getLeader() == d.nodes[0] })
			d.addNode().waitUntilReady(t)
			d.addNode().waitUntilReady(t)

			failLeader(d, leader, blockedRequests.Clear)
			failedAt := time.Now()
			var hasResumed bool
			for !hasResumed && time.Since(failedAt) < time.Minute {
				time.Sleep(100 * time.Millisecond)
				require.NoError(t, d.pool.QueryRow(t.Context(), `
					SELECT EXISTS (SELECT FROM observer.passes WHERE event = 'completed') AND EXISTS (
						SELECT FROM weir.target_queue WHERE target = 'docker.io/given/app' AND status = 'done')`).Scan(&hasResumed))
			}
			require.True(t, hasResumed, "the other nodes did not take over")
			t.Logf("its pass and its listing were finished %s later", time.Since(failedAt).Round(100*time.Millisecond))
		})
	}
}
