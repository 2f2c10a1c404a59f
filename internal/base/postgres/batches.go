package postgres

import (
	"errors"

	"github.com/jackc/pgx/v5"
)

// RunBatches calls runBatch with its previous result as the cursor, starting with the zero
// value, until it returns [pgx.ErrNoRows]. It returns the sum of getCount over the batches.
func RunBatches[Batch any](runBatch func(previous Batch) (Batch, error), getCount func(Batch) int64) (total int64, err error) {
	var batch Batch
	for {
		if batch, err = runBatch(batch); errors.Is(err, pgx.ErrNoRows) {
			return total, nil
		} else if err != nil {
			return total, err
		}
		total += getCount(batch)
	}
}
