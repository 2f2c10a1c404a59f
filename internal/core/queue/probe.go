package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

// SelectProbe returns a target on which a worker's circuit breaker can test its
// scanner. The row is not leased and does not change.
func (q *Queue) SelectProbe(ctx context.Context, request weirtype.ProbeRequest) (weirtype.Probe, error) {
	if err := cmp.Or(checkBatch(len(request.FailedIDs)), weirtype.CheckText("owner", request.Owner, weirtype.MaxOwnerBytes)); err != nil {
		return weirtype.Probe{}, err
	}
	cursor, err := q.getCursor(ctx, request.Scanner, request.Sources)
	if err == nil && request.Owner != "" {
		err = q.recordHeartbeat(ctx, cursor, request.Owner)
	}
	if err != nil {
		return weirtype.Probe{}, err
	}
	row, err := queries.New(q.pool).SelectProbe(ctx, queries.SelectProbeParams{
		Scanner: cursor.scanner, Sources: cursor.sources,
		FailedIds: request.FailedIDs, PreferredID: request.PreferredID, PreferScanned: request.PreferScanned,
	})
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return weirtype.Probe{}, nil
	case err != nil:
		return weirtype.Probe{}, fmt.Errorf("select a probe target: %w", err)
	case row.RateLimited:
		return weirtype.Probe{RateLimited: true}, nil
	}
	return weirtype.Probe{Claim: &weirtype.Claim{ID: row.ID, Source: row.Source, Target: row.Target, ImagePlatform: row.ImagePlatform, Attempt: 1}}, nil
}
