//go:build chaos

package chaos

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
)

const sampleInterval = 2 * time.Second

// checkInvariant fails the test if the invariant is violated. It returns the query's error.
func (r *run) checkInvariant(inv invariant) error {
	rows, _ := r.pool.Query(r.t.Context(), "SELECT row_to_json(violation)::text FROM ("+inv.violationsSQL+") violation",
		pgx.NamedArgs{"deep_interval": deepInterval, "prune_age": pruneAge})
	violations, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if len(violations) > 0 {
		r.t.Errorf("VIOLATED by %d rows: %s\n%s", len(violations), inv.description, strings.Join(violations[:min(len(violations), 5)], "\n"))
	}
	return err
}

// checkSample checks the snapshot invariants, unless the database is unreachable or the test has failed.
func (r *run) checkSample() {
	for _, inv := range listSnapshotInvariants() {
		if r.t.Failed() || r.checkInvariant(inv) != nil {
			return
		}
	}
	r.sampleCount++
}

func (r *run) recordDeadlockCount() {
	var count int64
	r.retry(func() error {
		return r.pool.QueryRow(r.t.Context(), "SELECT sum(deadlocks) FROM pg_stat_database").Scan(&count)
	})
	r.deadlockCount = max(r.deadlockCount, count)
}

// checkRun checks every invariant. All processes must have stopped.
func (r *run) checkRun() {
	r.loadObservations()
	for _, inv := range slices.Concat(listSnapshotInvariants(), listQueueInvariants(), listDiscoveryInvariants(), listReportInvariants(), listIntegrationInvariants()) {
		assert.NoError(r.t, r.checkInvariant(inv), inv.description)
	}
	r.checkStatus()
	r.checkServerLog()
	for _, request := range r.hub.Requests(fakehub.Match{}) {
		require.True(r.t, request.Endpoint == fakehub.Login || request.Bearer != "", "the Hub received a request without a bearer token")
	}
	// Without these rows, some invariants would hold vacuously.
	for _, rows := range []string{
		"observer.acknowledgements WHERE is_stale", "observer.deleted_results", "observer.messages WHERE type = 'finding.new'",
		"observer.gates WHERE result = 'passed'", "observer.gates WHERE result = 'failed'",
	} {
		assert.Positive(r.t, r.countRows(rows), rows)
	}
	assert.Positive(r.t, r.sampleCount, "samples during the faults")
}

// checkStatus compares the counts of `weir status` with the recount.
func (r *run) checkStatus() {
	for name := range r.generator.queries {
		status := r.weir.Source(name)
		for kind, counts := range map[string]weirtype.Counts{"anchor": status.Anchors, "digest": status.Digests} {
			var recount weirtype.Counts
			require.NoError(r.t, r.pool.QueryRow(r.t.Context(), `
				SELECT coalesce(json_object_agg(status, n), '{}')
				FROM (SELECT status, sum(n) AS n FROM observer.recount WHERE source = $1 AND kind = $2 GROUP BY status) c`, name, kind).Scan(&recount))
			assert.Equal(r.t, recount, counts, "the %ss of %s in weir status", kind, name)
		}
	}
}

// checkServerLog fails on a deadlock, and on any other error that no fault explains.
func (r *run) checkServerLog() {
	r.recordDeadlockCount()
	assert.Zero(r.t, r.deadlockCount, "deadlocks in pg_stat_database")
	// Classes 08 and 57 are lost connections, cancellations and shutdowns. 55P03 is a
	// backfill that yields to other work. WR001 and WR002 are the fence of a listing.
	// The first migration queries the version table before it exists.
	expectedError := regexp.MustCompile(` (08...|57...|55P03|WR00[12]) ERROR:|"weir.schema_version" does not exist|injected fault`)
	for _, cluster := range r.clusters {
		log, err := cluster.Log()
		require.NoError(r.t, err)
		for line := range strings.Lines(log) {
			if (strings.Contains(line, " ERROR:") && !expectedError.MatchString(line)) || strings.Contains(line, " PANIC:") {
				r.t.Errorf("PostgreSQL logged: %s", line)
			}
		}
	}
}

func (r *run) logSummary(seed uint64) {
	var text strings.Builder
	writeLine := func(count any, label string) { fmt.Fprintf(&text, "%9v  %s\n", count, label) }
	fmt.Fprintf(&text, "\nSeed %d: %d faults in %s. All work was finished %s later.\n",
		seed, r.countFaults(), r.faultDuration.Round(time.Second), r.drainDuration.Round(time.Second))
	for _, name := range slices.Sorted(maps.Keys(r.faultCounts)) {
		writeLine(r.faultCounts[name], name)
	}
	text.WriteString("\n")
	for _, figure := range []struct{ label, rows string }{
		{"rows expected", `observer.expected WHERE is_confirmed OR id IS NOT NULL`},
		{"  lost", unfinishedRows},
		{"imports whose command failed", `(SELECT DISTINCT batch FROM observer.inputs WHERE batch > 0 AND NOT is_confirmed) b`},
		{"leases on digests and anchors", `observer.events WHERE event = 'granted'`},
		{"  expired", `observer.events WHERE event = 'ended' AND began > expires_at`},
		{"acknowledgements by the stale-ack scanners", `observer.acknowledgements`},
		{"  repeats of one that was stored", `observer.acknowledgements WHERE is_repeat`},
		{"  stale", `observer.acknowledgements WHERE is_stale`},
		{"    of a row that had been claimed again", `observer.acknowledgements WHERE is_stale AND is_reclaimed`},
		{"    accepted", `observer.acknowledgements WHERE is_stale AND is_accepted`},
		{"outcomes of weir work that were rejected", `observer.journal WHERE outcome = 'lost'`},
		{"reports verified", `observer.reports`},
		{"chained scans", `observer.results r JOIN weir.target_queue t ON t.id = r.target_id WHERE t.scanner = 'match' AND r.outcome = 'done'`},
		{"results pruned", `observer.deleted_results`},
		{"webhooks confirmed", `observer.inputs WHERE target LIKE '%/` + webhookRepository + `:%' AND is_confirmed`},
		{"workload syncs confirmed", `(SELECT DISTINCT sync_index FROM observer.synced_images WHERE is_confirmed) s`},
		{"gates", `observer.gates`},
		{"  passed", `observer.gates WHERE result = 'passed'`},
		{"  failed", `observer.gates WHERE result = 'failed'`},
		{"events expected", `observer.expected_messages`},
		{"  deliveries, with repeats", `observer.messages`},
		{"manifests applied", `observer.applies`},
		{"  rows held", `observer.events WHERE event = 'held'`},
		{"  rows reactivated", `observer.events WHERE event = 'restored'`},
		{"passes", `observer.passes WHERE event = 'begun'`},
		{"  deep dispatches", `observer.passes WHERE kind = 'deep' AND event LIKE 'completed%'`},
		{"  completed with retries", `observer.passes WHERE event = 'completed_with_retries'`},
		{"  failed", `observer.passes WHERE event = 'failed'`},
		{"leader elections", `observer.elections`},
	} {
		writeLine(r.countRows(figure.rows), figure.label)
	}
	writeLine(r.operator.rejectionCount, "applies rejected")
	writeLine(r.sampleCount, "samples during the faults")
	writeLine(r.deadlockCount, "deadlocks")
	r.t.Log(text.String())
}
