-- The HTTP status with which the provider rejected the credential.
ALTER TABLE weir.logins ADD COLUMN http_status integer NOT NULL DEFAULT 401;
