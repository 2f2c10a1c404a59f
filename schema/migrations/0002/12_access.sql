-- An empty array means that the token is not limited.
ALTER TABLE weir.credentials
    ADD COLUMN scanners text[] NOT NULL DEFAULT '{}',
    ADD COLUMN sources text[] NOT NULL DEFAULT '{}',
    DROP CONSTRAINT credentials_role_is_known,
    ADD CONSTRAINT credentials_role_is_known CHECK (role IN ('viewer', 'auditor', 'scanner', 'ci', 'webhook', 'operator'));

-- A link or session that a token created ends with that token.
CREATE OR REPLACE VIEW weir.live_credentials AS
SELECT id, kind, hash, name, role, token_id, expires_at, last_used_at, scanners, sources
FROM weir.credentials c
WHERE revoked_at IS NULL AND (expires_at IS NULL OR expires_at > now())
  AND (token_id IS NULL OR EXISTS (
      SELECT FROM weir.credentials t
      WHERE t.id = c.token_id AND t.revoked_at IS NULL AND (t.expires_at IS NULL OR t.expires_at > now())));

-- "token:NAME", "login:NAME" or "database:USER". NULL for an expired lease and for results of schema 1.
ALTER TABLE weir.results ADD COLUMN delivered_by text;
DROP FUNCTION IF EXISTS weir.settle(boolean, bigint[], uuid[], text[], text[], interval[]);
