-- weir.claim also returns the image platforms, and has renamed parameters.
DROP FUNCTION IF EXISTS weir.claim(text, text[], text, interval, uuid[], integer, integer[], timestamptz[], bigint[]);

-- Null unless the resolver knew it at admission. A claim then looks it up.
ALTER TABLE weir.target_queue ADD COLUMN image_platform text COLLATE "C";

-- The number of the attempt that a lease is for.
ALTER TABLE weir.leases ADD COLUMN attempt integer;
UPDATE weir.leases l SET attempt = t.attempts + 1 FROM weir.target_queue t WHERE t.id = l.target_id;
ALTER TABLE weir.leases ALTER COLUMN attempt SET NOT NULL;
