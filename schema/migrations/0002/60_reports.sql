-- Scan reports: the scanner's bytes, stored once per SHA-256 as one zstd blob.

CREATE TABLE weir.reports (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Bytes before and after compression.
    size bigint NOT NULL,
    stored_size bigint NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- When to delete the report if no result refers to it. Null once one is known to.
    collect_at timestamptz,
    -- When a read found the blob missing or altered. A new upload replaces the blob.
    damaged_at timestamptz,
    -- New for each upload, so that deleting an old blob cannot race with writing a new one.
    blob_key uuid NOT NULL,
    sha256 text COLLATE "C" NOT NULL UNIQUE,
    -- The value of reports.store at the upload: 'postgres' or an s3:// URL.
    store text NOT NULL
);
CREATE INDEX reports_to_collect ON weir.reports (collect_at) WHERE collect_at IS NOT NULL;

-- Blobs that no report refers to: uploads in progress or interrupted, and replaced or deleted reports.
CREATE TABLE weir.orphan_blobs (
    delete_at timestamptz NOT NULL,
    blob_key uuid PRIMARY KEY,
    store text NOT NULL
);
CREATE INDEX orphan_blobs_to_delete ON weir.orphan_blobs (delete_at);

-- The blobs of the store 'postgres'. They are compressed already.
CREATE TABLE weir.blob_chunks (
    blob_key uuid NOT NULL,
    chunk_index integer NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (blob_key, chunk_index)
);
ALTER TABLE weir.blob_chunks ALTER COLUMN data SET STORAGE EXTERNAL;

-- No foreign key, whose trigger would run for every result. Instead, a statement that
-- sets report_id first locks the report FOR KEY SHARE.
ALTER TABLE weir.results ADD COLUMN report_id bigint;
CREATE INDEX results_by_report ON weir.results (report_id) WHERE report_id IS NOT NULL;

-- The report of a scanned content, and of a claim that shares it.
ALTER TABLE weir.contents ADD COLUMN report_id bigint;
ALTER TABLE weir.leases ADD COLUMN report_id bigint;
