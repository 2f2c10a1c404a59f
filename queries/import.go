package queries

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// A long list of targets is staged in a temporary table, which sqlc cannot see, so
// that the database sorts it and the client holds one page at a time.

// StagedTarget is one line of an import.
type StagedTarget struct{ Source, Kind, Target string }

// StageImport copies rows of source, kind and target, and opens a cursor on the
// distinct ones in bytewise order. It lasts until tx ends. It returns the number copied.
func StageImport(ctx context.Context, tx pgx.Tx, rows pgx.CopyFromSource) (int64, error) {
	const create = `CREATE TEMPORARY TABLE weir_import (source text COLLATE "C", kind text COLLATE "C", target text COLLATE "C") ON COMMIT DROP`
	if _, err := tx.Exec(ctx, create); err != nil {
		return 0, err
	}
	n, err := tx.CopyFrom(ctx, pgx.Identifier{"pg_temp", "weir_import"}, []string{"source", "kind", "target"}, rows)
	if err != nil {
		return 0, err
	}
	_, err = tx.Exec(ctx, `SET LOCAL enable_hashagg = off; SET LOCAL work_mem = '64MB';
		DECLARE weir_import NO SCROLL CURSOR FOR SELECT DISTINCT source, kind, target FROM pg_temp.weir_import ORDER BY 1, 2, 3`)
	return n, err
}

// FetchImport returns the next n staged rows.
func FetchImport(ctx context.Context, tx pgx.Tx, n int) ([]StagedTarget, error) {
	rows, _ := tx.Query(ctx, fmt.Sprintf("FETCH %d FROM weir_import", n), pgx.QueryExecModeExec)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[StagedTarget])
}
