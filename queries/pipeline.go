package queries

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// RunPipeline sends the queries that enqueue calls in one round trip and one transaction.
// They must be :exec queries. Inside enqueue they return nil; RunPipeline returns the
// first one's error.
func RunPipeline(ctx context.Context, pool *pgxpool.Pool, enqueue func(DBTX) error) error {
	var batch pgx.Batch
	if err := enqueue(batchWriter{batch: &batch}); err != nil {
		return err
	}
	return pool.SendBatch(ctx, &batch).Close()
}

type batchWriter struct {
	DBTX
	batch *pgx.Batch
}

func (w batchWriter) Exec(_ context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	w.batch.Queue(sql, args...)
	return pgconn.CommandTag{}, nil
}
