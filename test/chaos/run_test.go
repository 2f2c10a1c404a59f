//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil"
)

const (
	scannerPrefix  = "scanner-"
	unfinishedRows = `observer.expected WHERE (is_confirmed OR id IS NOT NULL) AND NOT is_finished`

	// sbomScript prints Syft JSON with one package, named after the digest. Its version
	// is the process id, so that each rescan changes the input of the chain.
	sbomScript = `printf '{"artifacts":[{"name":"%s","version":"%s","type":"npm"}],"descriptor":{"name":"syft"}}\n' "${0#*@}" $$; exec sleep 0.1`
	// matchScript prints Grype JSON that includes its input. It has a finding if isVulnerable.
	matchScript = `read -r input <"$WEIR_INPUT" || exit
case $0 in *[0-3]) finding='{"vulnerability":{"id":"CVE-2000-0001","severity":"High"},"artifact":{"name":"'${0#*@}'","version":"1","type":"npm"}}'; esac
printf '{"matches":[%s],"descriptor":{"name":"grype"},"input":%s}\n' "$finding" "$input"`
)

// isVulnerable agrees with matchScript and observer.is_vulnerable.
func isVulnerable(digest string) bool { return digest[len(digest)-1] <= '3' }

// run is a deployment under load, with the counters of one fault run.
type run struct {
	*deployment
	generator *loadGenerator
	operator  *operator
	scanners  []*service

	// postgresMu is held while PostgreSQL is stopped, started or replaced.
	postgresMu sync.Mutex
	// deadlockCount is the highest reading of pg_stat_database, which a crash resets.
	deadlockCount int64

	mu          sync.Mutex
	faultCounts map[string]int

	sampleCount                  int
	faultDuration, drainDuration time.Duration
}

func newRun(d *deployment, faultCount int) *run {
	generator := newLoadGenerator(d, faultCount)
	return &run{deployment: d, generator: generator, operator: newOperator(d, generator), faultCounts: map[string]int{}}
}

// startProcesses starts three nodes and, over each transport, one process per scanner.
func (r *run) startProcesses(seed uint64) {
	r.operator.publishConfig(func() {})
	for range 3 {
		r.addNode().waitUntilReady(r.t)
	}
	token := r.createToken("scanner")
	for _, transport := range []string{"sql", "http"} {
		r.scanners = append(r.scanners,
			r.startWorker("sbom", transport, token, "--out", "reports", "--", "sh", "-c", sbomScript, "{}"),
			r.startWorker("match", transport, token, "--", "sh", "-c", matchScript, "{}"),
			r.startStaleAckScanner(transport, token, seed))
	}
	for _, scanner := range r.scanners {
		scanner.waitUntilReady(r.t)
	}
}

func (r *run) startWorker(scanner, transport, token string, args ...string) *service {
	sources := strings.Join(slices.Sorted(maps.Keys(r.generator.queries)), ",")
	args = append([]string{"work", "--json", "--scanner", scanner, "--source", sources, "--concurrency", "6", "--lease", "2s", "--grace", "1s"}, args...)
	return r.supervise(scannerPrefix+scanner+"-"+transport, "waiting for digests", func(processName string) *exec.Cmd {
		if transport == "http" {
			return r.connectOverHTTP(token).Command(args...)
		}
		return r.weir.WithDatabase(r.getDatabaseURL(processName)).Command(args...)
	})
}

func (r *run) startStaleAckScanner(transport, token string, seed uint64) *service {
	executable, err := os.Executable()
	require.NoError(r.t, err)
	var startCount uint64
	return r.supervise(scannerPrefix+"audit-"+transport, staleAckReadyMessage, func(processName string) *exec.Cmd {
		address := r.getDatabaseURL(processName)
		if transport == "http" {
			address = r.getServerURL()
		}
		startCount++
		cmd := exec.CommandContext(context.WithoutCancel(r.t.Context()), executable)
		cmd.Env = []string{staleAckAddressEnv + "=" + address, fmt.Sprint(staleAckSeedEnv, "=", seed<<32+startCount), "WEIR_TOKEN=" + token}
		return cmd
	})
}

// startLoad starts the operations that run beside the faults. stop waits for those in progress.
func (r *run) startLoad() (stop func()) {
	g := r.generator
	webhookToken, remoteUser := r.createToken("webhook"), r.connectOverHTTP(r.createToken("ci"))
	stopFuncs := []func(){
		r.runPeriodically(time.Second, g.addTargets),
		r.runPeriodically(time.Second, func() { g.pushWithWebhook(webhookToken) }),
		r.runPeriodically(2*time.Second, func() { _ = g.syncWorkloads(remoteUser) }),
		r.runPeriodically(time.Second, func() { g.pushAndGate(r.weir, sqlGateRepository, gateTimeout) }),
		r.runPeriodically(time.Second, func() { g.pushAndGate(remoteUser, httpGateRepository, gateTimeout) }),
		r.runPeriodically(pruneAge, func() { _ = r.operator.pruneHistory() }),
	}
	return func() {
		var wg sync.WaitGroup
		for _, stopFunc := range stopFuncs {
			wg.Go(stopFunc)
		}
		wg.Wait()
	}
}

// drainWork reverts the operator's changes, waits until all work is finished, and stops every process.
func (r *run) drainWork() {
	startedAt := time.Now()
	r.operator.revertChanges()
	// Each operation must work again after the faults. The gates get one clean and one vulnerable image.
	r.retry(func() error { return r.generator.syncWorkloads(r.weir) })
	for range 2 {
		require.Contains(r.t, []weirtype.GateOutcome{weirtype.GatePassed, weirtype.GateFailed}, r.generator.pushAndGate(r.weir, sqlGateRepository, testutil.Timeout))
	}
	r.copyRows("inputs", r.generator.inputs, func(i input) []any { return []any{i.source, i.target, i.kind, i.batch, i.isConfirmed} })

	r.waitUntilEmpty(`(SELECT FROM ` + unfinishedRows + ` UNION ALL SELECT FROM weir.index_requests UNION ALL SELECT FROM weir.event_outbox) w`)
	r.drainDuration = time.Since(startedAt)
	r.retry(r.operator.pruneHistory)
	for _, services := range [][]*service{r.scanners, r.nodes} {
		var wg sync.WaitGroup
		for _, s := range services {
			wg.Go(s.stop)
		}
		wg.Wait()
	}
}

// waitUntilEmpty returns when rows is empty, or has not shrunk for testutil.Timeout. The invariants then list what remains.
func (r *run) waitUntilEmpty(rows string) {
	minCount, progressAt := r.countRows(rows), time.Now()
	for minCount > 0 && time.Since(progressAt) < testutil.Timeout {
		time.Sleep(time.Second)
		if count := r.countRows(rows); count < minCount {
			minCount, progressAt = count, time.Now()
		}
	}
}

// countRows counts the rows of a FROM clause.
func (r *run) countRows(rows string) (count int64) {
	r.t.Helper()
	require.True(r.t, r.retry(func() error { return r.pool.QueryRow(r.t.Context(), "SELECT count(*) FROM "+rows).Scan(&count) }), rows)
	return count
}
