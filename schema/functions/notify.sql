-- Notifies waiting scanners, at most once in 5 ms across the deployment.
-- A waiter polls again after each notification, to find the rows whose notification was dropped.
CREATE OR REPLACE FUNCTION weir.wake_scanners() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ms bigint := date_part('epoch', clock_timestamp()) * 1000;
BEGIN
    IF abs(ms - coalesce(pg_sequence_last_value('weir.last_wake'), 0)) >= 5 THEN
        PERFORM setval('weir.last_wake', ms), pg_notify('weir_ready', '');
    END IF;
END $$;
