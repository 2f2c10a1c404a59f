-- name: RenameSource :exec
SELECT weir.rename_source(@old_name::text, @new_name::text);
