-- The time of the last notification, in milliseconds. A sequence is the one thing
-- that transactions can share without waiting for each other. An unlogged one can be
-- unreadable on a promoted standby.
CREATE SEQUENCE weir.last_wake;
