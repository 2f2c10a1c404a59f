-- Splits p_ids, in array order, into ascending ranges with a constant step. A row is in
-- a range if its id is between first_id and last_id and id % step = first_id % step; its
-- index in p_ids is then id / step + index_offset. The ids in a lane usually differ by
-- the number of scanners, so a join needs one B-tree descent per range, not per row.
-- A null or negative id is read as 0, which no row has.
CREATE OR REPLACE FUNCTION weir.list_id_ranges(p_ids bigint[])
RETURNS TABLE (first_id bigint, last_id bigint, step bigint, index_offset bigint) LANGUAGE plpgsql IMMUTABLE STRICT ROWS 10 AS $$
DECLARE
    max_step CONSTANT bigint := 4; -- reading more rows between two ids costs more than a descent
    id bigint;
BEGIN
    FOREACH id IN ARRAY p_ids LOOP
        IF id > last_id AND id - last_id = step THEN
            last_id := id;
        ELSIF id > last_id AND id - last_id <= max_step AND last_id = first_id THEN
            step := id - last_id;
            index_offset := index_offset + first_id - first_id / step;
            last_id := id;
        ELSE
            IF first_id IS NOT NULL THEN
                RETURN NEXT;
            END IF;
            first_id := greatest(id, 0);
            index_offset := coalesce(last_id / step + index_offset, 0) + 1 - first_id;
            last_id := first_id;
            step := 1;
        END IF;
    END LOOP;
    IF first_id IS NOT NULL THEN
        RETURN NEXT;
    END IF;
END $$;
