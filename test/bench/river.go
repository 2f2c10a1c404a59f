package main

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/weirq/weir/schema"
)

// scanArgs is a target as a River job, unique by its arguments as a target_queue row is.
type scanArgs struct {
	Target string `json:"target"`
}

func (scanArgs) Kind() string { return "scan" }

func (scanArgs) InsertOpts() river.InsertOpts {
	return river.InsertOpts{UniqueOpts: river.UniqueOpts{ByArgs: true}}
}

// peer is River used as a plain queue, tuned for throughput, on a pool with pgx's own defaults.
type peer struct {
	*db
	pool   *pgxpool.Pool
	client *river.Client[pgx.Tx]
}

func (d *db) newPeer(inFlight int, handle func(target string)) *peer {
	poolConfig := must(pgxpool.ParseConfig(d.url))
	poolConfig.MaxConns = d.pool.Config().MaxConns
	pool := must(pgxpool.NewWithConfig(d.ctx, poolConfig))

	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[scanArgs]) error {
		handle(job.Args.Target)
		return nil
	}))
	return &peer{db: d, pool: pool, client: must(river.NewClient(riverpgxv5.New(pool), &river.Config{
		Schema:        schema.Name,
		FetchCooldown: time.Millisecond,
		Logger:        slog.New(slog.DiscardHandler),
		Queues:        map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: inFlight}},
		Workers:       workers,
	}))}
}

func (p *peer) enqueue(targets []string, batch int) {
	for chunk := range slices.Chunk(targets, batch) {
		params := make([]river.InsertManyParams, len(chunk))
		for i, target := range chunk {
			params[i].Args = scanArgs{Target: target}
		}
		must(p.client.InsertMany(p.ctx, params))
	}
}

func (p *peer) start() { check(p.client.Start(p.ctx)) }

// stop returns once every finished job is recorded.
func (p *peer) stop() { check(p.client.Stop(p.ctx)) }

func (p *peer) close() { p.pool.Close() }
