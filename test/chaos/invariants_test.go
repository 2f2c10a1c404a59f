//go:build chaos

package chaos

// invariant is a guarantee, with a query for the rows that violate it.
type invariant struct{ description, violationsSQL string }

// listSnapshotInvariants returns those that hold in every snapshot, so they are also checked during the faults.
func listSnapshotInvariants() []invariant {
	return []invariant{
		{"counts equal a recount", `
			SELECT * FROM observer.recount r FULL JOIN weir.counts c USING (source, kind, scanner, status)
			WHERE coalesce(r.n, 0) <> coalesce(c.n, 0)`},
		{"a row that is not finished or cold either waits or is leased", `
			SELECT t.id, t.status, r.target_id AS ready, l.target_id AS leased FROM weir.target_queue t
			FULL JOIN weir.ready r ON (r.target_id, r.lane_id, r.due_at) = (t.id, t.lane_id, t.due_at)
			LEFT JOIN weir.leases l ON l.target_id = t.id
			WHERE num_nonnulls(r.target_id, l.target_id) <> coalesce(t.status IN ('pending', 'deferred'), false)::integer`},
		{"every report that a result or lease names is stored", `
			SELECT * FROM (
				SELECT target_id, unnest(ARRAY[report_id, input_report_id]) AS id FROM weir.results
				UNION ALL SELECT target_id, unnest(ARRAY[report_id, input_report_id]) FROM weir.leases
			) n WHERE n.id IS NOT NULL AND NOT EXISTS (SELECT FROM weir.reports p JOIN weir.blob_chunks USING (blob_key) WHERE p.id = n.id)`},
		{"a cluster's images are exactly its live pins", `
			SELECT * FROM (SELECT repository, digest, true AS is_running FROM weir.cluster_images) i
			FULL JOIN (SELECT repository, digest, true AS is_pinned FROM weir.pins WHERE holder = 'cluster:` + clusterName + `' AND until = 'infinity') p
				USING (repository, digest)
			WHERE is_running IS NULL OR is_pinned IS NULL`},
	}
}

func listQueueInvariants() []invariant {
	return []invariant{
		{"no enqueued, discovered, pushed, gated or deployed target is lost", `SELECT * FROM ` + unfinishedRows},
		{"every row has an input", `
			SELECT t.source, t.target FROM weir.target_queue t
			WHERE NOT EXISTS (SELECT FROM observer.inputs i WHERE (i.source, i.target) = (t.source, t.target))`},
		{"an import is atomic", `SELECT batch FROM observer.expected WHERE batch > 0 GROUP BY batch HAVING count(id) NOT IN (0, count(*))`},

		{"no stale acknowledgement is accepted", `SELECT * FROM observer.acknowledgements WHERE is_stale AND is_accepted`},
		{"an accepted acknowledgement is stored once, and a rejected one never", `
			SELECT * FROM observer.acknowledgements
			WHERE stored_count <> is_accepted::integer AND (is_accepted OR is_stale OR is_repeat) AND NOT (stored_count = 1 AND is_pruned)`},
		{"what weir work prints as done is stored", `
			SELECT j.id, j.n FROM (SELECT id, count(*) AS n FROM observer.journal WHERE token IS NULL AND outcome = 'done' GROUP BY id) j
			WHERE j.n > (SELECT count(*) FROM observer.results r WHERE r.target_id = j.id AND r.outcome = 'done')`},
		{"a row is finished only under a live lease", `
			SELECT d.* FROM observer.events d WHERE d.event IN ('done', 'failed') AND NOT EXISTS (
				SELECT FROM observer.events e WHERE (e.target_id, e.xid, e.event) = (d.target_id, d.xid, 'ended') AND e.began <= e.expires_at)`},
		{"no expired lease is renewed", `
			SELECT 'leases' AS lease, token::text, began, expires_at FROM observer.events WHERE event = 'renewed' AND began > expires_at
			UNION ALL SELECT lease, token, began, expires_at FROM observer.renewals WHERE began > expires_at`},

		{"every claim that a scanner received was observed", `
			SELECT j.* FROM observer.journal j WHERE j.token IS NOT NULL AND NOT EXISTS (
				SELECT FROM observer.events e WHERE (e.target_id, e.token, e.event) = (j.id, j.token, 'granted'))`},
		{"no cold row is leased, no leased row is held, and no row has two leases", `
			SELECT * FROM (
				SELECT target_id, seq, event, lag(event, 1, 'ended') OVER (PARTITION BY target_id ORDER BY seq) AS previous
				FROM observer.events WHERE event IN ('granted', 'ended', 'held', 'restored')
			) e WHERE CASE event WHEN 'ended' THEN previous <> 'granted' WHEN 'restored' THEN previous <> 'held'
			                     ELSE previous NOT IN ('ended', 'restored') END`},
		{"a manifest moves all its rows, once, or none", `
			SELECT * FROM observer.manifests m FULL JOIN observer.applies a USING (hash)
			FULL JOIN (SELECT xid, count(*) AS moved FROM observer.events WHERE event IN ('held', 'restored') GROUP BY xid) e USING (xid)
			WHERE (m.is_applied OR xid IS NOT NULL) AND (m.entries = e.moved) IS NOT TRUE`},
		{"a reactivated row has its previous status", `
			SELECT * FROM (
				SELECT target_id, event, status, lag(status) OVER (PARTITION BY target_id ORDER BY seq) AS before
				FROM observer.events WHERE event IN ('held', 'restored')
			) e WHERE event = 'restored' AND status <> before`},
	}
}

func listDiscoveryInvariants() []invariant {
	// The start of each deep pass that counted as dispatched.
	const withCompletedDeepPasses = `
		WITH deep AS (
			SELECT b.*, CASE b.source WHEN '` + sourceGrowing + `' THEN @deep_interval::interval ELSE '72 hours' END AS interval
			FROM observer.passes b JOIN observer.passes e USING (pass_id)
			WHERE b.event = 'begun' AND b.kind = 'deep' AND e.event LIKE 'completed%')`
	return []invariant{
		{"a source runs one pass at a time", `
			SELECT * FROM (
				SELECT source, pass_id, event, lag(pass_id) OVER history AS previous_id, lag(event) OVER history IN ('begun', 'page') AS open
				FROM observer.passes WINDOW history AS (PARTITION BY source ORDER BY seq)
			) p WHERE CASE event WHEN 'begun' THEN open ELSE NOT open OR previous_id <> pass_id END`},
		{"a query has one deep dispatch per interval", withCompletedDeepPasses + `
			SELECT * FROM (
				SELECT source, query, pass_id, interval, began - lag(began) OVER (PARTITION BY source, query ORDER BY seq) AS gap FROM deep
			) d WHERE gap < interval`},
		{"a query that is due a deep pass gets one", withCompletedDeepPasses + `
			SELECT * FROM observer.passes p WHERE p.event = 'begun' AND p.kind = 'ordinary' AND NOT EXISTS (
				SELECT FROM deep d
				WHERE (d.source, d.query) = (p.source, p.query) AND d.seq < p.seq AND d.seen_at + d.interval > p.transaction_began)`},
	}
}

// listReportInvariants returns those of reports, chains, indexing and pruning.
func listReportInvariants() []invariant {
	return []invariant{
		{"a report's bytes have its SHA-256", `SELECT id FROM observer.reports WHERE content IS NULL`},
		{"a scanned row has a result, with the report of its own scan", `
			SELECT s.id, s.scanner, s.target, s.result, s.content FROM observer.scans s
			WHERE CASE s.scanner
				WHEN 'audit' THEN (s.result->>'token')::uuid = s.token AND (s.report_id IS NULL OR (s.content->>'token')::uuid = s.token)
				WHEN 'sbom' THEN s.content #>> '{artifacts,0,name}' = s.digest
				ELSE s.content #>> '{input,artifacts,0,name}' = s.digest END IS NOT TRUE`},
		{"an accepted acknowledgement is stored with the report that it names", `
			SELECT a.* FROM observer.acknowledgements a JOIN observer.results r ON (r.target_id, r.token, r.outcome) = (a.id, a.token, a.outcome)
			WHERE a.is_accepted AND r.report_sha256 IS DISTINCT FROM a.report_sha256`},
		{"a chained row's latest scan read the latest report of its input", `
			SELECT m.id, m.target, m.content, s.content AS input FROM observer.scans m
			LEFT JOIN observer.scans s ON (s.source, s.target, s.scanner) = (m.source, m.target, 'sbom')
			WHERE m.scanner = 'match' AND (m.content->'input' = s.content AND m.input_report_id = s.report_id) IS NOT TRUE`},
		{"the index has exactly the packages and findings of each latest report", `
			SELECT s.id, s.scanner, s.target, l.is_pending, x.state FROM observer.scans s
			LEFT JOIN weir.latest_reports l ON (l.target_id, l.report_id) = (s.id, s.report_id)
			LEFT JOIN weir.report_indexes x ON x.report_id = l.report_id
			WHERE s.scanner <> 'audit' AND (NOT l.is_pending AND x.state = 'indexed' AND CASE s.scanner
				WHEN 'sbom' THEN ARRAY(SELECT p.name || ' ' || p.version FROM weir.packages p WHERE p.id = ANY (x.package_ids))
					= ARRAY[s.digest || ' ' || (s.content #>> '{artifacts,0,version}')]
				ELSE ARRAY(SELECT f.package FROM weir.findings f WHERE f.id = ANY (x.finding_ids))
					= CASE WHEN observer.is_vulnerable(s.target) THEN ARRAY[s.digest] ELSE '{}' END END) IS NOT TRUE`},
		{"a prune deletes only results that were replaced before its horizon", `
			SELECT d.* FROM observer.deleted_results d JOIN observer.results r USING (target_id, token)
			WHERE NOT EXISTS (
				SELECT FROM observer.results later
				WHERE later.target_id = r.target_id AND later.finished_at > r.finished_at AND later.finished_at <= d.deleted_at - @prune_age::interval
				  AND (later.outcome = 'done' OR r.outcome <> 'done') AND (later.report_sha256 IS NOT NULL OR r.report_sha256 IS NULL))`},
	}
}

// listIntegrationInvariants returns those of events, gates and workloads.
func listIntegrationInvariants() []invariant {
	return []invariant{
		{"each scan, new finding and applied manifest is delivered under exactly one message id", `
			SELECT * FROM (SELECT type, subject, count(*) AS expected_count FROM observer.expected_messages GROUP BY 1, 2) e
			FULL JOIN (SELECT type, subject, count(DISTINCT message_id) AS delivered_count FROM observer.messages GROUP BY 1, 2) d USING (type, subject)
			WHERE expected_count IS DISTINCT FROM delivered_count`},
		{"a gate passes only the tag's current image, if that is clean and was scanned and matched", `
			SELECT g.* FROM observer.gates g WHERE g.result = 'passed' AND (observer.is_vulnerable(g.target) OR 2 <> (
				SELECT count(DISTINCT t.scanner) FROM weir.target_queue t JOIN observer.results r ON r.target_id = t.id
				WHERE t.target = g.target AND t.scanner IN ('sbom', 'match') AND r.outcome = 'done' AND r.finished_at < g.ended_at))`},
		{"a gate fails only a vulnerable image", `SELECT * FROM observer.gates g WHERE g.result = 'failed' AND NOT observer.is_vulnerable(g.target)`},
		{"a cluster has the images of one sync, which is no older than the last confirmed one", `
			SELECT array_agg(target ORDER BY target) AS images FROM weir.cluster_images
			HAVING (array_agg(target ORDER BY target) IN (
				SELECT array_agg(s.target ORDER BY s.target) FROM observer.synced_images s
				WHERE s.sync_index >= (SELECT max(sync_index) FROM observer.synced_images WHERE is_confirmed) GROUP BY s.sync_index)) IS NOT TRUE`},
	}
}
