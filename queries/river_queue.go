package queries

import "context"

// The table is River's, so sqlc does not know it.
const listPausedQueues = `SELECT ARRAY(SELECT name FROM weir.river_queue WHERE paused_at IS NOT NULL ORDER BY name)`

// ListPausedQueues returns the names of the job queues that were paused, as River UI can.
func (q *Queries) ListPausedQueues(ctx context.Context) (names []string, err error) {
	err = q.db.QueryRow(ctx, listPausedQueues).Scan(&names)
	return names, err
}
