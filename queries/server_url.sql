-- name: SetServerURL :exec
INSERT INTO weir.server_url (url) VALUES (@url) ON CONFLICT (only_row) DO UPDATE SET url = excluded.url;

-- name: ServerURL :one
SELECT url FROM weir.server_url;
