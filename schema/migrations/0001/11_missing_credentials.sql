-- The enabled sources for which a node finds no credentials in its own environment
-- and files. The remedy names variables or a path, never a value.
CREATE TABLE weir.missing_credentials (
    node text NOT NULL REFERENCES weir.nodes ON DELETE CASCADE,
    source text NOT NULL,
    remedy text NOT NULL,
    PRIMARY KEY (node, source)
);
