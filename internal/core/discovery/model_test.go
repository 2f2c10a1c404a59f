package discovery_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
)

// model applies random events against three queries. Whenever a query's results are
// replaced, a deep pass is requested, so all its pages are expected from then on.
type model struct {
	*fixture
	random *rand.Rand
	// expectedNames holds each query's results as they are now.
	expectedNames map[string][]string
	generation    int
	listed        []string
	pageSize      int
	// seen holds every job ever dispatched, to be replayed.
	seen []job
}

func TestModel_AdmitsEveryExpectedPageAfterFaults(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &model{fixture: newFixture(t), random: rand.New(rand.NewPCG(seed, 0)), expectedNames: map[string][]string{}, pageSize: 2}
			for range 3 {
				m.configure("a", "b", "c")
				for _, query := range m.listed {
					m.replaceResults(query)
				}
				for range 20 {
					m.applyRandomEvent()
					require.LessOrEqual(t, len(queryColumn[int](m.fixture, "SELECT 1 FROM weir.passes WHERE outcome = 'running'")), 1)
				}
				m.drainWork()
				for _, names := range m.expectedNames {
					require.Subset(t, m.listAnchors(), names)
				}
			}
		})
	}
}

func (m *model) configure(queries ...string) {
	m.listed = queries
	m.publishSettings("queries: ["+strings.Join(queries, ", ")+"]", fmt.Sprint("page_size: ", m.pageSize))
}

func (m *model) replaceResults(query string) {
	m.generation++
	m.expectedNames[query] = fakehub.Names(fmt.Sprint(query, m.generation), 5+m.random.IntN(8))
	m.SetSearch(query, m.expectedNames[query]...)
	m.requestPass(query, true)
}

func (m *model) pickPage() int { return 1 + m.random.IntN(4) }

func (m *model) applyRandomEvent() {
	switch m.random.IntN(12) {
	case 0:
		m.replaceResults(m.listed[m.random.IntN(len(m.listed))])
	case 1:
		m.reconfigure()
	case 2:
		m.clearFaults()
	case 3:
		m.restartCrawler()
	case 4:
		if len(m.seen) > 0 {
			require.NoError(m.t, m.runJob(m.seen[m.random.IntN(len(m.seen))]))
		}
	case 5, 6:
		faults := []fakehub.Fault{{Status: 403}, {Status: 404}, {Body: fakehub.HTML}, {Status: 429, Times: 1}}
		m.Inject(fakehub.Match{Endpoint: fakehub.Search, Page: m.pickPage()}, faults[m.random.IntN(len(faults))])
	default:
		for _, j := range m.dispatchDue() {
			m.seen = append(m.seen, j)
			m.runWithFault(j)
		}
	}
}

func (m *model) reconfigure() {
	if m.random.IntN(4) == 0 {
		m.pageSize = 5 - m.pageSize
	}
	queries := []string{"a", "b", "c"}
	m.random.Shuffle(3, func(i, j int) { queries[i], queries[j] = queries[j], queries[i] })
	m.configure(queries[:2+m.random.IntN(2)]...)
}

func (m *model) dispatchDue() []job {
	m.skipPassInterval()
	m.execSQL("UPDATE weir.retries SET due_at = now() - interval '1 hour' WHERE due_at > now()")
	return m.runTick()
}

// runWithFault runs a job, and usually injects a fault while it runs.
func (m *model) runWithFault(j job) {
	switch m.random.IntN(8) {
	case 0:
		m.expireLeases() // Its job was deleted.
		return
	case 1:
		restore := m.rejectWrites("INSERT", []string{"target_queue", "retries"}[m.random.IntN(2)], "true")
		_ = m.runJob(j) // It fails if it has anything to write there.
		restore()
		return
	}
	r := m.runUntil(j, m.pickPage())
	switch m.random.IntN(7) {
	case 0:
		r.cancel()
	case 1:
		m.expireLeases()
		for _, successor := range m.runTick() {
			require.NoError(m.t, m.runJob(successor))
		}
	case 2:
		m.reconfigure()
	case 3:
		m.startCooldown()
	case 4:
		m.execSQL("UPDATE weir.sources SET paused = true")
		defer m.execSQL("UPDATE weir.sources SET paused = false")
	}
	r.resume()
}

// drainWork ends the faults, and runs jobs until the stored state has no pending work.
func (m *model) drainWork() {
	m.clearFaults()
	m.configure("a", "b", "c")
	m.expireLeases()
	for range 100 {
		for _, j := range m.dispatchDue() {
			require.NoError(m.t, m.runJob(j))
		}
		state := m.getState()
		isUnfinished := func(q weirtype.QueryState) bool { return q.Requested || q.Incomplete || q.LastDeepAt == nil }
		if state.Retries.Pending == 0 && !slices.ContainsFunc(state.Queries, isUnfinished) {
			return
		}
	}
	m.t.Fatal("the work never ended")
}
