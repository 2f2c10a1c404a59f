package node

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/internal/base/blob/s3blob"
	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/internal/provider/drivers"
	"github.com/weirq/weir/internal/server/metrics"
	"github.com/weirq/weir/jobs"
)

func (n *Node) startJobs(ctx context.Context) (err error) {
	var isBehindPooler bool
	err = n.Pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) (err error) {
		isBehindPooler, err = postgres.IsBehindPooler(ctx, conn.Conn())
		return err
	})
	if err != nil {
		return err
	}
	if isBehindPooler {
		n.log.Info("the database is behind a pooler, so this node polls for jobs; weir_pooler=false in the database URL overrides this")
	}

	n.metrics = metrics.New(n.Pool, n.log)
	n.drivers = drivers.New(n.Pool, drivers.Options{Observe: n.metrics.ObserveRequest, Tracer: n.tracer})
	n.jobs, err = jobs.NewRunner(n.Pool, jobs.Options{
		NodeID: n.identity.ID, Log: n.log, Drivers: n.drivers, Tracer: n.tracer, OpenS3: s3blob.Open,
		PollOnly: n.opts.PollOnly || isBehindPooler,
	})
	if err != nil {
		return err
	}
	n.runInBackground(ctx, n.jobs.Run)
	select {
	case <-n.jobs.Started():
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
