-- Functions of schema 1 that schema/functions defines under another name or signature.
DROP FUNCTION IF EXISTS weir.take_pace(text, integer, integer);
DROP FUNCTION IF EXISTS weir.leased_anchor(bigint, uuid, boolean);
