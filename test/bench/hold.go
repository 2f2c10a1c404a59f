package main

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/queries"
)

// holdConfig lists a query, so that rows attributed to any other are stale.
const holdConfig = `
sources:
  bench: {driver: registry, url: "https://registry.example.com", queries: [kept], enabled: false}
`

// bareHold makes the same change as an apply, with no manifest, fence or guard.
const bareHold = `
SET LOCAL session_replication_role = replica;
WITH logged AS (
    INSERT INTO weir.policy_events (apply_id, target_id, prior_updated_at, from_status, to_status, query)
    SELECT 1, id, updated_at, status, 'cold', query FROM weir.target_queue RETURNING id, target_id)
UPDATE weir.target_queue t SET status = 'cold', hold_event_id = l.id, updated_at = now() FROM logged l WHERE t.id = l.target_id;
DELETE FROM weir.ready`

func (b *bench) measureHold() {
	targets := slices.Sorted(slices.Values(generateDigests(0, b.bulk)))
	stale := b.newDB(holdConfig)
	defer stale.drop()
	check(queries.New(stale.pool).RecordQueryHistory(b.ctx, []string{"retired"}, "bench"))
	for chunk := range slices.Chunk(targets, fillBatch) {
		must(stale.client.Enqueue(b.ctx, chunk, client.EnqueueOptions{Source: "bench", Query: "retired"}))
	}
	stale.vacuumAndCheckpoint()

	m := b.measureAlternately(
		func() []float64 {
			d := stale.clone()
			defer d.drop()
			hash, plan, apply := d.planAndApply(b.bulk, "--source", "bench")
			_, replan, reapply := d.planAndApply(b.bulk, "--reactivate", hash)
			return []float64{
				apply.seconds * 1000, plan.seconds, replan.seconds + reapply.seconds,
				max(plan.peakMB, apply.peakMB, replan.peakMB, reapply.peakMB),
			}
		},
		func() []float64 {
			d := stale.clone()
			defer d.drop()
			return []float64{1000 / measureRate(1, func() { must(d.pool.Exec(d.ctx, bareHold)) })}
		},
	)
	printTime(fmt.Sprintf("policy apply, %d rows", b.bulk), m[0][0], m[1][0], 3, "bare SQL")
	printFigure("policy plan", fmt.Sprintf("%.1f s", m[0][1]))
	printFigure("reactivation, plan and apply", fmt.Sprintf("%.1f s", m[0][2]))
	printLimit("plan, apply and reactivation, peak memory", m[0][3], 200, "MB")
}

func (d *db) planAndApply(rows int, planFlags ...string) (hash string, plan, apply usage) {
	manifest := filepath.Join(d.dir, "manifest")
	planned, plan := d.runWeirJSON("hash", slices.Concat([]string{"policy", "plan", "--out", manifest}, planFlags)...)
	hash = fmt.Sprint(planned)
	changed, apply := d.runWeirJSON("changed", "policy", "apply", manifest, "--hash", hash, "--reason", "benchmark")
	requireCount("rows changed", int(changed.(float64)), rows)
	return hash, plan, apply
}
