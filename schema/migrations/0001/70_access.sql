-- Everything that lets someone in over HTTP. Only the SHA-256 of a secret is kept;
-- secrets are random, so a slow hash would add nothing.
CREATE TABLE weir.credentials (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- A token is sent as a bearer. A link is exchanged, once, for a browser's session.
    kind text NOT NULL,
    hash bytea NOT NULL UNIQUE,
    name text NOT NULL,
    role text NOT NULL,
    -- The token that a session was opened with. Revoking it ends the session.
    token_id bigint REFERENCES weir.credentials,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    revoked_at timestamptz,
    last_used_at timestamptz,
    CONSTRAINT credentials_kind_is_known CHECK (kind IN ('token', 'link', 'session')),
    CONSTRAINT credentials_role_is_known CHECK (role IN ('viewer', 'scanner', 'operator')),
    CONSTRAINT credentials_of_browsers_expire CHECK (kind = 'token' OR expires_at IS NOT NULL)
);
CREATE UNIQUE INDEX credentials_token_name ON weir.credentials (name) WHERE kind = 'token' AND revoked_at IS NULL;

CREATE VIEW weir.live_credentials AS
SELECT id, kind, hash, name, role, token_id, expires_at, last_used_at
FROM weir.credentials c
WHERE revoked_at IS NULL AND (expires_at IS NULL OR expires_at > now())
  AND (token_id IS NULL OR EXISTS (SELECT FROM weir.credentials t WHERE t.id = c.token_id AND t.revoked_at IS NULL));

-- Where the node that started last listens, so that a login link needs no URL typed.
CREATE TABLE weir.server_url (
    only_row boolean PRIMARY KEY DEFAULT true CONSTRAINT server_url_has_one_row CHECK (only_row),
    url text NOT NULL
);
