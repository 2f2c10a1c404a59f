package jobs

import (
	"context"
	"time"

	"github.com/weirq/weir/internal/core/prune"
	"github.com/weirq/weir/internal/core/retention"
)

func (r *Runner) addRetention() {
	r.addPeriodicTask("prune_history", pruneInterval, func(ctx context.Context) error { return prune.RunIfDue(ctx, r.pool, r.archive) })
	r.addPeriodicTask("sample_storage", time.Hour, func(ctx context.Context) error { return retention.RecordStorageSample(ctx, r.pool) })
}
