//go:build chaos

package chaos

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
)

// triggerTimeout is how long a fault waits for matching traffic.
const triggerTimeout = 4 * time.Second

// fault causes a failure, waits, reverts it and returns its name. It returns "" if it
// affected nothing, and then does not count.
type fault func(*rand.Rand) string

func nameIfFired(name string, hasFired bool) string {
	if !hasFired {
		return ""
	}
	return name
}

// newNonLeaderPicker returns a function that picks a random service, or nil if that is the leader.
func (r *run) newNonLeaderPicker(services []*service) func(*rand.Rand) *service {
	return func(random *rand.Rand) *service {
		if s := services[random.IntN(len(services))]; s != r.getLeader() {
			return s
		}
		return nil
	}
}

// newProcessFault waits for a ready process that has no other fault in progress.
func newProcessFault(name string, pickService func(*rand.Rand) *service, signalProcess func(*process, *rand.Rand)) fault {
	return func(random *rand.Rand) string {
		for deadline := time.Now().Add(5 * triggerTimeout); time.Now().Before(deadline); time.Sleep(faultInterval) {
			s := pickService(random)
			if s == nil || s.getReadyProcess() == nil || !s.faultMu.TryLock() {
				continue
			}
			defer s.faultMu.Unlock()
			signalProcess(s.current.Load(), random)
			return name
		}
		return ""
	}
}

func killProcess(p *process, _ *rand.Rand)      { p.stopWithSignal(syscall.SIGKILL) }
func terminateProcess(p *process, _ *rand.Rand) { p.stopWithSignal(syscall.SIGTERM) }

func newSuspension(minDuration, maxDuration time.Duration) func(*process, *rand.Rand) {
	return func(p *process, random *rand.Rand) {
		p.sendSignal(syscall.SIGSTOP)
		time.Sleep(pickDuration(random, minDuration, maxDuration))
		p.sendSignal(syscall.SIGCONT)
	}
}

func (r *run) newRestartFault(name string, stopPostgres func() error) fault {
	return func(*rand.Rand) string {
		r.postgresMu.Lock()
		defer r.postgresMu.Unlock()
		r.recordDeadlockCount()
		if err := stopPostgres(); err != nil {
			r.t.Errorf("%s: %v", name, err)
		}
		r.retry(func() error { return r.primary.Load().Start(r.t.Context()) })
		return name
	}
}

// failOverToStandby adds a synchronous standby, kills the primary and promotes the standby.
func (r *run) failOverToStandby(random *rand.Rand) string {
	r.postgresMu.Lock()
	defer r.postgresMu.Unlock()
	primary := r.primary.Load()
	// The standby is copied before this setting, so after promotion it waits for no standby itself.
	standby := primary.StartStandby(r.t)
	r.retrySQL("ALTER SYSTEM SET synchronous_standby_names = '*'")
	r.retrySQL("SELECT pg_reload_conf()")
	r.retry(func() error {
		return r.pool.QueryRow(r.t.Context(), "SELECT FROM pg_stat_replication WHERE sync_state = 'sync'").Scan()
	})
	time.Sleep(pickDuration(random, time.Second, 2*time.Second))
	// This commit returns once the standby has all earlier WAL, which includes the asynchronous commits.
	r.retrySQL("SELECT pg_logical_emit_message(true, 'chaos', '')")
	r.recordDeadlockCount()
	if err := primary.Crash(syscall.SIGKILL); err != nil {
		r.t.Errorf("kill the primary: %v", err)
	}
	r.retry(func() error {
		conn, err := pgx.Connect(r.t.Context(), standby.URL())
		if err != nil {
			return err
		}
		err = conn.QueryRow(r.t.Context(), "SELECT WHERE CASE WHEN pg_is_in_recovery() THEN pg_promote() ELSE true END").Scan()
		return errors.Join(err, conn.Close(r.t.Context()))
	})
	r.setPrimary(standby)
	return "fail over to a synchronous standby"
}

// fillReportStore makes writes of report blobs fail with SQLSTATE 53100 (disk_full).
func (r *run) fillReportStore(random *rand.Rand) string {
	getFailureCount := func() (count int64) {
		r.retry(func() error {
			return r.pool.QueryRow(r.t.Context(), "SELECT last_value FROM observer.store_failures").Scan(&count)
		})
		return count
	}
	countBefore, duration := getFailureCount(), pickDuration(random, time.Second, 4*time.Second)
	r.retrySQL("INSERT INTO observer.store_outages VALUES (now() + $1::interval)", duration)
	time.Sleep(duration)
	return nameIfFired("fill the report store", getFailureCount() > countBefore)
}

func (r *run) failEventReceiver(random *rand.Rand) string {
	countBefore := len(r.receiver.ListRequests())
	r.receiver.SetStatus(http.StatusServiceUnavailable)
	time.Sleep(pickDuration(random, time.Second, 3*time.Second))
	r.receiver.SetStatus(http.StatusOK)
	return nameIfFired("fail the event receiver", len(r.receiver.ListRequests()) > countBefore)
}

// newDropFault closes a connection after the server has executed a request, before the client reads the response.
func newDropFault(name string, p *proxy, requestPattern, responsePattern string) fault {
	return func(*rand.Rand) string {
		return nameIfFired(name, p.waitForTrigger(p.addTrigger(requestPattern, responsePattern), triggerTimeout))
	}
}

// newDelayFault forwards a request late, often after the leases that it relies on have expired.
func newDelayFault(name string, p *proxy, requestPattern string) fault {
	return func(random *rand.Rand) string {
		trigger := p.addTrigger(requestPattern, "")
		defer close(trigger.release)
		if !p.waitForTrigger(trigger, triggerTimeout) {
			return ""
		}
		time.Sleep(pickDuration(random, time.Second, 5*time.Second))
		return name
	}
}

// newHubFault applies one of variants to some of the Hub's responses for up to 3 seconds.
func (r *run) newHubFault(name string, variants ...fakehub.Fault) fault {
	matches := []fakehub.Match{
		{Endpoint: fakehub.Search}, {Endpoint: fakehub.Search, FromPage: 2}, {Endpoint: fakehub.Search, FromPage: 3},
		{Endpoint: fakehub.Search, Page: 4}, {Endpoint: fakehub.Tags}, {Endpoint: fakehub.Tags}, {Endpoint: fakehub.Namespace, FromPage: 2},
	}
	return func(random *rand.Rand) string {
		match, variant := matches[random.IntN(len(matches))], variants[random.IntN(len(variants))]
		if variant.Status == http.StatusNotFound && match.Endpoint == fakehub.Tags {
			// A 404 for a tag of sourcePushed would correctly fail its gate.
			match.Repository = fakehub.Names("team", teamRepositoryCount)[random.IntN(teamRepositoryCount)]
		}
		injection := r.hub.Inject(match, variant)
		defer injection.Clear()
		select {
		case <-injection.Reached():
			time.Sleep(pickDuration(random, 200*time.Millisecond, 3*time.Second))
			return name
		case <-time.After(triggerTimeout):
			return ""
		}
	}
}
