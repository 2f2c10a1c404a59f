-- What coverage needs in order to report a past time. A row of weir.listings or
-- weir.query_states is valid from its column since. A trigger archives it when the
-- outcome changes or a listing was overdue, so timely successful listings add no rows.

ALTER TABLE weir.listings ADD COLUMN since timestamptz NOT NULL DEFAULT now();
CREATE TABLE weir.listing_history (
    anchor_id bigint NOT NULL,
    since timestamptz NOT NULL,
    until timestamptz NOT NULL,
    listed_at timestamptz NOT NULL,
    completed_at timestamptz,
    missing_since timestamptz,
    http_status integer,
    cut boolean NOT NULL,
    category text
);
CREATE INDEX listing_history_by_anchor ON weir.listing_history (anchor_id, until);

CREATE FUNCTION weir.archive_listing() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    IF (OLD.category, OLD.http_status, OLD.cut, OLD.missing_since IS NULL) IS DISTINCT FROM (NEW.category, NEW.http_status, NEW.cut, NEW.missing_since IS NULL)
       OR EXISTS (SELECT FROM weir.target_queue t JOIN weir.sources s ON s.name = t.source
                  WHERE t.id = OLD.anchor_id AND NEW.listed_at - OLD.listed_at > s.refresh_interval + greatest(s.refresh_interval, '1 hour'))
    THEN
        NEW.since := greatest(now(), OLD.since);
        INSERT INTO weir.listing_history (anchor_id, since, until, listed_at, completed_at, missing_since, http_status, cut, category)
        VALUES (OLD.anchor_id, OLD.since, NEW.since, OLD.listed_at, OLD.completed_at, OLD.missing_since, OLD.http_status, OLD.cut, OLD.category);
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER listings_keep_history BEFORE UPDATE OF listed_at ON weir.listings
FOR EACH ROW WHEN (coalesce(OLD.category, NEW.category) IS NOT NULL OR OLD.cut <> NEW.cut OR NEW.listed_at - OLD.listed_at > '1 hour')
EXECUTE FUNCTION weir.archive_listing();

ALTER TABLE weir.query_states ADD COLUMN since timestamptz NOT NULL DEFAULT now();
CREATE TABLE weir.query_state_history (
    since timestamptz NOT NULL,
    until timestamptz NOT NULL,
    deep_at timestamptz,
    listed_at timestamptz,
    http_status integer,
    source text NOT NULL,
    query text NOT NULL,
    policy_hash text NOT NULL,
    category text
);
CREATE INDEX query_state_history_by_query ON weir.query_state_history (source, query, until);

CREATE FUNCTION weir.archive_query_state() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO weir.query_state_history (since, until, deep_at, listed_at, http_status, source, query, policy_hash, category)
    VALUES (OLD.since, greatest(now(), OLD.since), OLD.deep_at, OLD.listed_at, OLD.http_status, OLD.source, OLD.query, OLD.policy_hash, OLD.category);
    IF TG_OP = 'DELETE' THEN
        RETURN OLD;
    END IF;
    NEW.since := greatest(now(), OLD.since);
    RETURN NEW;
END $$;

-- No listing is overdue within an hour of the previous one.
CREATE TRIGGER query_states_keep_history BEFORE UPDATE ON weir.query_states
FOR EACH ROW WHEN (
    (OLD.policy_hash, OLD.category, OLD.listed_at IS NULL, OLD.deep_at IS NULL) IS DISTINCT FROM (NEW.policy_hash, NEW.category, NEW.listed_at IS NULL, NEW.deep_at IS NULL)
    OR NEW.listed_at - OLD.listed_at > '1 hour')
EXECUTE FUNCTION weir.archive_query_state();
CREATE TRIGGER query_states_keep_deleted_rows BEFORE DELETE ON weir.query_states FOR EACH ROW EXECUTE FUNCTION weir.archive_query_state();

CREATE INDEX past_tags_by_repository ON weir.tags ((repository || '@')) WHERE until IS NOT NULL AND repository || '@' IS NOT NULL;
CREATE INDEX damaged_reports ON weir.reports (id) WHERE damaged_at IS NOT NULL;
