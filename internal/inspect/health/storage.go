package health

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/core/retention"
)

func probeStorage(ctx context.Context, pool *pgxpool.Pool) weirtype.HealthCheck {
	const check = "storage"
	storage, err := retention.GetStorage(ctx, pool)
	if err != nil {
		return newQueryProblem(check, err)
	}
	return newOK(check, humanize.DescribeStorage(storage))
}
