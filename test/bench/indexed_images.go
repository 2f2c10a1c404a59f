package main

import (
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
)

const searchConfig = `
scanners: [syft, grype]
sources:
  bench: {driver: registry, url: "https://registry.example.com", queries: ["**"], enabled: false}
`

// fillIndex creates %[1]d tagged images, ten to a repository. Each has 200 packages of one
// of 50 base images, 100 of 100,000 others with a skewed distribution, and a finding in
// every third package. Every image has the name package-3, in one of 50 versions.
const fillIndex = `
SELECT setseed(0.5);
INSERT INTO weir.packages (id, hash, name, version, type, purl) OVERRIDING SYSTEM VALUE
SELECT id, gen_random_uuid(), name, version, 'deb', 'pkg:deb/debian/' || name || '@' || version || '?arch=amd64&distro=debian-12'
FROM generate_series(0, 109999) id,
     LATERAL (SELECT 'package-' || CASE WHEN id < 10000 THEN id %% 200 ELSE id / 5 END, '1.' || id / 200 || '.' || id %% 5 || '-1') n (name, version);
INSERT INTO weir.findings (id, severity, hash, advisory, aliases, search_keys, package, version, type, purl, fixed_version) OVERRIDING SYSTEM VALUE
SELECT id, id / 3 %% 6, hash, 'CVE-2099-' || substr(name, 9), '{}', ARRAY['cve-2099-' || substr(name, 9)], name, version, type, purl, '2.0'
FROM weir.packages WHERE CASE WHEN id < 10000 THEN id %% 200 ELSE id END %% 3 = 0;

CREATE TEMPORARY TABLE images AS
SELECT n, 'registry.example.com/team-' || n / 1000 || '/app-' || n / 10 AS repository, 'sha256:' || encode(sha256(n::text::bytea), 'hex') AS digest,
       ARRAY(SELECT generate_series(n %% 50 * 200, n %% 50 * 200 + 199)
             UNION ALL SELECT 10000 + slot * 1000 + floor(random() ^ 3 * 1000)::integer FROM generate_series(0, 99) slot) AS package_ids
FROM generate_series(0, %[1]d - 1) n;
INSERT INTO weir.tags (source, repository, tag, digest, image_digest, image_platform)
SELECT 'bench', repository, 'v' || n, digest, digest, 'linux/amd64' FROM images;
SELECT weir.admit('bench', NULL, 'digest', '**', 0, ARRAY(SELECT repository || '@' || digest FROM images));
INSERT INTO weir.reports (id, size, stored_size, blob_key, sha256, store) OVERRIDING SYSTEM VALUE
SELECT id, 0, 0, gen_random_uuid(), encode(sha256(id::text::bytea), 'hex'), 'postgres' FROM weir.target_queue;
INSERT INTO weir.report_indexes (report_id, state, cause, format, tool_name, tool_version, severity_counts, fixable_counts, package_ids, finding_ids)
SELECT t.id, 'indexed', '', t.scanner || '-json', t.scanner, '1.0.0', '{17,17,17,17,16,16}', '{17,17,17,17,16,16}',
       CASE WHEN t.scanner = 'syft' THEN i.package_ids END,
       CASE WHEN t.scanner = 'grype' THEN ARRAY(SELECT id FROM unnest(i.package_ids) id WHERE CASE WHEN id < 10000 THEN id %% 200 ELSE id END %% 3 = 0) END
FROM images i JOIN weir.target_queue t ON t.target = i.repository || '@' || i.digest;
INSERT INTO weir.latest_reports (target_id, report_id, is_pending, lists_packages, lists_findings, target, source, scanner)
SELECT id, id, false, scanner = 'syft', scanner = 'grype', target, source, scanner FROM weir.target_queue;
INSERT INTO weir.first_seen_findings SELECT report_id, now(), finding_ids FROM weir.report_indexes WHERE finding_ids IS NOT NULL;
DROP TABLE images`

// markScanned gives each row of fillIndex a done result with its report, and each repository a listing.
const markScanned = `
WITH unqueued AS (DELETE FROM weir.ready), scanned AS (
    UPDATE weir.target_queue SET status = 'done', attempts = 1 RETURNING id, lane_id
), moved AS (
    INSERT INTO weir.moves (lane_id, from_status, to_status, n) SELECT lane_id, 'pending', 'done', count(*) FROM scanned GROUP BY 1
)
INSERT INTO weir.results (target_id, claimed_at, finished_at, token, attempt, outcome, owner, report_id)
SELECT id, now(), now(), gen_random_uuid(), 1, 'done', 'bench', id FROM scanned;
INSERT INTO weir.query_states (source, query, policy_hash, incomplete, deep_at, listed_at)
SELECT source, query, policy_hash, false, now(), now() FROM weir.source_queries;
WITH anchors AS (
    INSERT INTO weir.target_queue (source, platform, kind, scanner, target, query, priority, lane_id, status)
    SELECT s.name, s.platform, 'anchor', '', r.repository, '**', 0, weir.lane(s.name, s.platform, 'anchor', '', '**', 0), 'done'
    FROM weir.sources s, (SELECT DISTINCT repository FROM weir.tags) r RETURNING id
)
INSERT INTO weir.listings (anchor_id, listed_at, completed_at) SELECT id, now(), now() FROM anchors`

const indexSizeQuery = `
SELECT sum(pg_total_relation_size('weir.' || name))::bigint
FROM unnest('{packages,findings,report_indexes,latest_reports,first_seen_findings,index_requests}'::text[]) name`

// newIndexedDB returns a database of imageCount scanned and indexed images, of which a twentieth is deployed.
func (b *bench) newIndexedDB(imageCount int) *db {
	d := b.newDB(searchConfig)
	must(d.pool.Exec(d.ctx, fmt.Sprintf(fillIndex, imageCount)))
	d.finishIndexedDB()
	return d
}

func (d *db) finishIndexedDB() {
	must(d.pool.Exec(d.ctx, markScanned))
	rows := must(d.pool.Query(d.ctx, "SELECT repository || '@' || digest FROM weir.tags WHERE substr(tag, 2)::integer % 20 = 0"))
	sync := weirtype.WorkloadSync{Cluster: "prod"}
	for index, target := range must(pgx.CollectRows(rows, pgx.RowTo[string])) {
		owner := weirtype.WorkloadOwner{Namespace: "prod", Kind: "Deployment", Name: fmt.Sprint("app", index)}
		sync.Images = append(sync.Images, weirtype.RunningImage{Image: target, Owners: []weirtype.WorkloadOwner{owner}})
	}
	must(d.client.SyncWorkloads(d.ctx, sync))
	d.vacuumAndCheckpoint()
}
