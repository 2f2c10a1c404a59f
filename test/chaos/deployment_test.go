//go:build chaos

package chaos

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/postgres/embedded"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/eventtest"
	"github.com/weirq/weir/internal/testutil/hubtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

const eventSecretEnv = "EVENT_SECRET"

//go:embed observer.sql
var observerSQL string

// deployment is a database, a fake Hub, an event receiver and the nodes.
type deployment struct {
	t        *testing.T
	weir     *weirtest.Weir
	hub      *hubtest.Hub
	receiver *eventtest.Receiver
	// logDirectory holds each process's output. It is kept if the test fails.
	logDirectory string

	primary atomic.Pointer[pgtest.Cluster]
	// clusters has every cluster that has been the primary.
	clusters []*pgtest.Cluster
	// pool is the checker's connection pool. Weir connects through databaseProxy.
	pool          *pgxpool.Pool
	databaseProxy *proxy
	// apiProxy sends connections round-robin to the nodes that are ready.
	apiProxy *proxy
	nodes    []*service
}

func newDeployment(t *testing.T) *deployment {
	t.Helper()
	logDirectory, err := os.MkdirTemp("", "weir-chaos-") //nolint:usetesting // it outlives a failed test
	require.NoError(t, err)
	d := &deployment{t: t, logDirectory: logDirectory, hub: hubtest.Start(t), receiver: eventtest.StartReceiver(t)}
	t.Cleanup(func() {
		if !t.Failed() {
			require.NoError(t, os.RemoveAll(logDirectory))
			return
		}
		t.Log("the processes' logs and journals are in", logDirectory)
	})
	d.setPrimary(pgtest.StartCluster(t, embedded.Options{Settings: map[string]string{
		"log_line_prefix": "%m %a %e ",
		"log_lock_waits":  "on",
		// Bounds the WAL that crash recovery replays.
		"checkpoint_timeout": "30s",
	}}))
	getPrimaryAddress := func() string { return d.primary.Load().Address }
	d.databaseProxy = startProxy(t, getPrimaryAddress)
	d.apiProxy = d.startLoadBalancer()
	d.weir = weirtest.New(t).WithDatabase(d.getDatabaseURL("command")).WithEnv(eventSecretEnv + "=" + eventtest.Secret)
	d.weir.RequireSuccess("migrate")

	// This proxy has no faults; it only follows a failover.
	d.pool = pgtest.Open(t, "postgres://postgres@"+startProxy(t, getPrimaryAddress).address+"/postgres?sslmode=disable")
	_, err = d.pool.Exec(t.Context(), observerSQL)
	require.NoError(t, err)
	return d
}

// setPrimary sends new connections to cluster.
func (d *deployment) setPrimary(cluster *pgtest.Cluster) {
	d.clusters = append(d.clusters, cluster)
	d.primary.Store(cluster)
	logPath := filepath.Join(d.logDirectory, fmt.Sprintf("postgres.%d.log", len(d.clusters)))
	d.t.Cleanup(func() {
		if log, err := cluster.Log(); err == nil && d.t.Failed() {
			_ = os.WriteFile(logPath, []byte(log), 0o600)
		}
	})
}

func (d *deployment) getDatabaseURL(processName string) string {
	return "postgres://postgres@" + d.databaseProxy.address + "/postgres?sslmode=disable&application_name=" + processName
}

func (d *deployment) getServerURL() string { return "http://" + d.apiProxy.address }

func (d *deployment) createToken(role string) string {
	return weirtest.RunJSON[struct{ Token string }](d.weir, "token", "create", "--role", role)[0].Token
}

// connectOverHTTP returns a user whose commands go through apiProxy.
func (d *deployment) connectOverHTTP(token string) *weirtest.Weir {
	return d.weir.WithDatabase("").WithEnv("WEIR_SERVER="+d.getServerURL(), "WEIR_TOKEN="+token)
}

// addNode starts a node. The configuration must have been published.
func (d *deployment) addNode() *service {
	node := d.supervise(fmt.Sprint("node", len(d.nodes)+1), `listening.*?http://([0-9.:]+)\s`, func(processName string) *exec.Cmd {
		return d.weir.WithDatabase(d.getDatabaseURL(processName)).Command("serve", "--listen", "127.0.0.1:0")
	})
	d.nodes = append(d.nodes, node)
	return node
}

func (d *deployment) startLoadBalancer() *proxy {
	var roundRobinIndex atomic.Int64
	return startProxy(d.t, func() string {
		for range d.nodes {
			if p := d.nodes[int(roundRobinIndex.Add(1))%len(d.nodes)].getReadyProcess(); p != nil {
				return (*p.readyMatch.Load())[1]
			}
		}
		return ""
	})
}

// getLeader returns nil if there is no leader or the database is unreachable.
func (d *deployment) getLeader() *service {
	var name string
	err := d.pool.QueryRow(d.t.Context(), `
		SELECT e.process FROM weir.river_leader l JOIN observer.elections e USING (leader_id) WHERE l.expires_at > now()`).Scan(&name)
	for _, node := range d.nodes {
		if p := node.getReadyProcess(); err == nil && p != nil && p.name == name {
			return node
		}
	}
	return nil
}

// runCommand runs weir with --json, and kills it after timeout. Unlike the methods of
// weirtest.Weir, it is safe on any goroutine and does not fail the test.
func runCommand(user *weirtest.Weir, timeout time.Duration, args ...string) ([]byte, error) {
	cmd := user.Command(append([]string{"--json"}, args...)...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &stdout, &stderr, newProcessAttributes()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	defer time.AfterFunc(timeout, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); err != nil {
		return stdout.Bytes(), fmt.Errorf("weir %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return stdout.Bytes(), nil
}

// decodeLines reads JSON lines. It ignores a last line that a kill truncated.
func (d *deployment) decodeLines[T any](lines []byte) []T {
	var items []T
	for line := range bytes.Lines(lines[:bytes.LastIndexByte(lines, '\n')+1]) {
		var item T
		if err := json.Unmarshal(line, &item); err != nil {
			d.t.Errorf("decode %q: %v", line, err)
		}
		items = append(items, item)
	}
	return items
}

// retry repeats operation until it succeeds, and fails the test after testutil.Timeout.
func (d *deployment) retry(operation func() error) (hasSucceeded bool) {
	deadline := time.Now().Add(testutil.Timeout)
	for err := operation(); err != nil; err = operation() {
		if time.Now().After(deadline) {
			d.t.Errorf("still failing after %s: %v", testutil.Timeout, err)
			return false
		}
		time.Sleep(restartDelay)
	}
	return true
}

// retrySQL runs an idempotent statement until it succeeds.
func (d *deployment) retrySQL(statement string, args ...any) {
	d.retry(func() error {
		_, err := d.pool.Exec(d.t.Context(), statement, args...)
		return err
	})
}

// runPeriodically calls task after each interval until stop, which waits for it to return.
func (d *deployment) runPeriodically(interval time.Duration, task func()) (stop func()) {
	stopCh := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		for {
			select {
			case <-stopCh:
				return
			case <-time.After(interval):
				task()
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(stopCh)
		wg.Wait()
	})
	d.t.Cleanup(stop)
	return stop
}
