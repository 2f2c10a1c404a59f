//go:build chaos

package chaos

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
)

const (
	faultInterval       = 500 * time.Millisecond
	maxConcurrentFaults = 10
)

// Patterns in PostgreSQL's wire protocol.
const (
	commitRequest  = `commit\x00`
	commitResponse = `COMMIT\x00`
	// At least one row, then ReadyForQuery outside a transaction.
	rowsResponse = `SELECT [1-9]\d*\x00Z\x00\x00\x00\x05I$`
)

// weightedFault is a fault, and how many times it occurs in one round.
type weightedFault struct {
	weight int
	inject fault
}

// listFaults returns a round of about one minute. Losing the leader stops the tick for
// up to 20 seconds, so a higher weight would leave little traffic for the other faults.
func (r *run) listFaults() []weightedFault {
	node, scanner := r.newNonLeaderPicker(r.nodes), r.newNonLeaderPicker(r.scanners)
	leader := func(*rand.Rand) *service { return r.getLeader() }
	database, api := r.databaseProxy, r.apiProxy
	return []weightedFault{
		{1, newProcessFault("kill the leader", leader, killProcess)},
		{1, newProcessFault("stop the leader", leader, terminateProcess)},
		{1, newProcessFault("suspend the leader", leader, newSuspension(3*time.Second, 25*time.Second))},
		{6, newProcessFault("kill another node", node, killProcess)},
		{2, newProcessFault("stop another node", node, terminateProcess)},
		{6, newProcessFault("suspend another node", node, newSuspension(time.Second, 6*time.Second))},
		{8, newProcessFault("kill a scanner", scanner, killProcess)},
		{2, newProcessFault("stop a scanner", scanner, terminateProcess)},
		{8, newProcessFault("suspend a scanner", scanner, newSuspension(time.Second, 5*time.Second))},

		{1, r.failOverToStandby},
		{1, r.newRestartFault("restart PostgreSQL", func() error { r.primary.Load().Stop(); return nil })},
		{1, r.newRestartFault("crash PostgreSQL (immediate stop)", func() error { return r.primary.Load().Crash(syscall.SIGQUIT) })},
		{1, r.newRestartFault("crash PostgreSQL (kill -9)", func() error { return r.primary.Load().Crash(syscall.SIGKILL) })},
		{3, r.fillReportStore},
		{3, r.failEventReceiver},

		{10, newDropFault("drop the response to a commit", database, commitRequest, commitResponse)},
		{4, newDropFault("drop the response to a claim", database, `weir\.claim\(`, rowsResponse)},
		{4, newDropFault("drop the response to an acknowledgement", database, `weir\.settle\(`, rowsResponse)},
		{3, newDropFault("drop the response to a job fetch", database, `JobGetAvailable`, `UPDATE [1-9]\d*\x00Z`)},
		{3, newDropFault("drop the HTTP response to a claim", api, `^POST /api/v1/claims `, `"token"`)},
		{4, newDropFault("drop the HTTP response to an acknowledgement", api, `^POST /api/v1/claims/(complete|exchange) `, `^HTTP/1.1 200`)},
		{2, newDropFault("drop the HTTP response to a gate, sync or webhook", api, `^POST /api/v1/(gate|workloads/sync|hooks/)`, `^HTTP/1.1 200`)},
		{4, newDelayFault("delay a commit", database, commitRequest)},
		{3, newDelayFault("delay an acknowledgement", database, `weir\.settle\(`)},
		{2, func(*rand.Rand) string {
			return nameIfFired("close every database connection", database.closeConnections())
		}},

		{5, r.newHubFault("Hub: server error", fakehub.Fault{Status: http.StatusBadGateway, Body: fakehub.HTML})},
		{2, r.newHubFault("Hub: not found", fakehub.Fault{Status: http.StatusNotFound})},
		{2, r.newHubFault("Hub: rate limit", fakehub.Fault{Status: http.StatusTooManyRequests, Header: map[string]string{"Retry-After": "1"}, Times: 1})},
		{4, r.newHubFault("Hub: not a listing", fakehub.Fault{Body: fakehub.HTML}, fakehub.Fault{Body: fakehub.EmptyObject})},
		{4, r.newHubFault("Hub: broken connection", fakehub.Fault{CutOff: true}, fakehub.Fault{Drop: true})},
		{4, r.newHubFault("Hub: no response", fakehub.Fault{Block: true})},
		{1, r.newHubFault("Hub: oversized response", fakehub.Fault{Oversized: true, Times: 1})},
		{1, func(*rand.Rand) string { r.hub.ExpireBearers(); return "Hub: bearer tokens expire" }},

		// One for each step of a holdCycle.
		{4, r.operator.advanceCycle}, {4, r.operator.advanceCycle}, {4, r.operator.advanceCycle}, {4, r.operator.advanceCycle},
	}
}

// injectFaults starts faults until faultCount have fired, and waits until all have ended.
// The first round has each fault once, so that a short run includes most kinds.
func (r *run) injectFaults(faultCount int, seed uint64) {
	startedAt := time.Now()
	random := rand.New(rand.NewPCG(seed, 0))
	var (
		round []fault
		wg    sync.WaitGroup
		// counted has one element per fault that is in progress or has fired.
		counted   = make(chan struct{}, faultCount)
		semaphore = make(chan struct{}, maxConcurrentFaults)
	)
	for startCount := 0; r.countFaults() < faultCount && !r.t.Failed(); {
		time.Sleep(faultInterval)
		if len(counted) == faultCount || len(semaphore) == maxConcurrentFaults {
			continue
		}
		if startCount > 100+3*faultCount {
			r.t.Errorf("only %d of %d started faults fired", r.countFaults(), startCount)
			break
		}
		if len(round) == 0 {
			round = r.shuffleFaults(random, startCount == 0)
		}
		inject, faultRandom := round[0], rand.New(rand.NewPCG(seed, random.Uint64()))
		round, startCount = round[1:], startCount+1
		counted <- struct{}{}
		semaphore <- struct{}{}
		wg.Go(func() {
			defer func() { <-semaphore }()
			name := inject(faultRandom)
			if name == "" {
				<-counted
				return
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			r.faultCounts[name]++
		})
	}
	wg.Wait()
	r.faultDuration = time.Since(startedAt)
}

func (r *run) shuffleFaults(random *rand.Rand, ignoreWeights bool) (round []fault) {
	for _, f := range r.listFaults() {
		if ignoreWeights {
			f.weight = 1
		}
		round = append(round, slices.Repeat([]fault{f.inject}, f.weight)...)
	}
	random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
	return round
}

func (r *run) countFaults() (total int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, count := range r.faultCounts {
		total += count
	}
	return total
}
