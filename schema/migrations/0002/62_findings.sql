-- The index of packages and findings. Images share most of both, so each distinct
-- entry is stored once and a report has sorted arrays of entry ids.

-- hash, here and in weir.findings, is the first half of the SHA-256 of the entry's
-- fields, which together can exceed the size of a B-tree key.
CREATE TABLE weir.packages (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    hash uuid NOT NULL UNIQUE,
    name text COLLATE "C" NOT NULL,
    version text COLLATE "C" NOT NULL,
    type text COLLATE "C" NOT NULL,
    purl text COLLATE "C" NOT NULL
);
CREATE INDEX packages_by_name ON weir.packages (lower(name));
CREATE INDEX packages_by_purl ON weir.packages (lower(purl));

-- One advisory in one package. A new severity, alias or fix makes a new entry.
CREATE TABLE weir.findings (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- weirtype.Severity.Rank: 0 is unknown and 5 is critical.
    severity integer NOT NULL,
    hash uuid NOT NULL UNIQUE,
    advisory text COLLATE "C" NOT NULL,
    aliases text[] COLLATE "C" NOT NULL,
    -- The advisory and its aliases in lower case.
    search_keys text[] COLLATE "C" NOT NULL,
    package text COLLATE "C" NOT NULL,
    version text COLLATE "C" NOT NULL,
    type text COLLATE "C" NOT NULL,
    purl text COLLATE "C" NOT NULL,
    -- Empty if no fix is known.
    fixed_version text COLLATE "C" NOT NULL
);
CREATE INDEX findings_by_search_key ON weir.findings USING gin (search_keys) WITH (fastupdate = off);

-- The outcome of parsing a report. A report without a row has not been parsed yet.
CREATE TABLE weir.report_indexes (
    report_id bigint PRIMARY KEY REFERENCES weir.reports ON DELETE CASCADE,
    indexed_at timestamptz NOT NULL DEFAULT now(),
    -- Only a damaged report is parsed again, when a result next names it.
    state text NOT NULL CHECK (state IN ('indexed', 'unsupported', 'malformed', 'damaged')),
    -- Why state is not 'indexed'. It never quotes the report.
    cause text NOT NULL,
    format text NOT NULL,
    tool_name text NOT NULL,
    tool_version text NOT NULL,
    -- Six counts each, from unknown to critical.
    severity_counts integer[] NOT NULL,
    fixable_counts integer[] NOT NULL,
    -- Null if the report is not a package inventory.
    package_ids integer[],
    -- Null if the tool did not search for findings; empty if it found none.
    finding_ids integer[]
);
CREATE INDEX report_indexes_failed ON weir.report_indexes (report_id) WHERE state IN ('malformed', 'damaged');
-- Every search reads the whole pending list, so it is kept short.
CREATE INDEX report_indexes_by_package ON weir.report_indexes USING gin (package_ids)
    WITH (gin_pending_list_limit = 1024) WHERE package_ids IS NOT NULL;
CREATE INDEX report_indexes_by_finding ON weir.report_indexes USING gin (finding_ids)
    WITH (gin_pending_list_limit = 1024) WHERE finding_ids IS NOT NULL;

-- The report of each target_queue row's latest done result, if that result has one.
CREATE TABLE weir.latest_reports (
    target_id bigint PRIMARY KEY,
    report_id bigint NOT NULL,
    recorded_at timestamptz NOT NULL DEFAULT now(),
    -- True until weir.complete_index_request has run for this row and report.
    is_pending boolean NOT NULL DEFAULT true,
    -- Whether the report has package_ids and finding_ids. False while is_pending.
    lists_packages boolean NOT NULL DEFAULT false,
    lists_findings boolean NOT NULL DEFAULT false,
    -- Copied from the target_queue row, so that a search does not read target_queue.
    target text COLLATE "C" NOT NULL,
    source text COLLATE "C" NOT NULL,
    scanner text COLLATE "C" NOT NULL
) WITH (fillfactor = 85);
CREATE INDEX latest_reports_by_target ON weir.latest_reports (target, source);
CREATE INDEX latest_reports_by_report ON weir.latest_reports (report_id);

-- When a target_queue row's reports first had each finding. An id appears once per target_id.
CREATE TABLE weir.first_seen_findings (
    target_id bigint NOT NULL,
    first_seen_at timestamptz NOT NULL,
    finding_ids integer[] NOT NULL
);
CREATE INDEX first_seen_findings_by_target ON weir.first_seen_findings (target_id);

-- Reports to index. A row is dispatched as a job at each due_at until it is completed.
CREATE TABLE weir.index_requests (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    target_id bigint NOT NULL,
    report_id bigint NOT NULL,
    due_at timestamptz NOT NULL DEFAULT now(),
    dispatch_count integer NOT NULL DEFAULT 0
);
CREATE INDEX index_requests_by_due_time ON weir.index_requests (due_at);
