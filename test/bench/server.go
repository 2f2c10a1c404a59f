package main

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/internal/base/postgres/embedded"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/schema"
)

// benchConfig has external sources, since a node would ask a registry about each enqueued digest.
const benchConfig = `
sources:
  bench: {driver: external, platform: docker}
  backlog: {driver: external, platform: docker}
`

type bench struct {
	runs, targets, queueRowCount, bulk, images int
	soak                                       time.Duration

	ctx       context.Context
	dir       string
	serverURL string
	admin     *pgxpool.Pool
	databases int
}

// startServer runs the same private PostgreSQL as `weir serve`, unless
// WEIR_BENCH_DATABASE_URL names another.
func (b *bench) startServer() (stop func()) {
	b.dir = must(os.MkdirTemp("", "weir-bench-"))
	check(os.Chmod(b.dir, 0o711))
	var server *embedded.Server
	if b.serverURL = os.Getenv("WEIR_BENCH_DATABASE_URL"); b.serverURL == "" {
		server = must(embedded.Start(b.ctx, filepath.Join(b.dir, "data"), embedded.Options{}))
		b.serverURL = server.URL()
	}
	b.admin = must(postgres.Open(b.ctx, b.serverURL))
	return func() {
		b.admin.Close()
		if server != nil {
			_ = server.Stop() // its data is deleted next
		}
		_ = os.RemoveAll(b.dir)
	}
}

// db is a database of its own for one run.
type db struct {
	*bench
	name, url string
	pool      *pgxpool.Pool
	client    *client.Client
}

func (b *bench) createDB(template string) *db {
	b.databases++
	d := &db{bench: b, name: fmt.Sprintf("weir_bench_%d_%d", os.Getpid(), b.databases)}
	must(b.admin.Exec(b.ctx, "CREATE DATABASE "+d.name+" STRATEGY file_copy TEMPLATE "+template))
	u := must(url.Parse(b.serverURL))
	u.Path = "/" + d.name
	d.url = u.String()
	d.pool = must(postgres.Open(b.ctx, d.url))
	d.client = client.New(d.pool)
	return d
}

func (b *bench) newDB(configText string) *db {
	d := b.createDB("template0")
	check(schema.Migrate(b.ctx, d.pool))
	must(configstore.Publish(d.ctx, d.pool, must(config.Parse([]byte(configText)))))
	return d
}

func (d *db) clone() *db {
	// A template may have no connections, and a client that has claimed keeps one for LISTEN.
	d.client.Close()
	d.client = client.New(d.pool)
	d.pool.Reset()
	return d.createDB(d.name)
}

func (d *db) drop() {
	d.client.Close()
	d.pool.Close()
	must(d.admin.Exec(context.WithoutCancel(d.ctx), "DROP DATABASE "+d.name+" WITH (FORCE)"))
}

// vacuumAndCheckpoint gives each side the same start: fresh statistics and no dirty pages.
func (d *db) vacuumAndCheckpoint() {
	must(d.pool.Exec(d.ctx, "VACUUM ANALYZE"))
	must(d.pool.Exec(d.ctx, "CHECKPOINT"))
}

func (d *db) queryInt(sql string) (n int) {
	check(d.pool.QueryRow(d.ctx, sql).Scan(&n))
	return n
}

// requireCount ends the benchmark unless actual equals expected.
func requireCount(description string, actual, expected int) {
	if actual != expected {
		check(fmt.Errorf("%s: expected %d, got %d", description, expected, actual))
	}
}

// generateDigests returns the targets with indexes from to from+n-1. Consecutive ones fall in
// unrelated repositories, which is the worst case for the index of target_queue.
func generateDigests(from, n int) []string {
	targets := make([]string, n)
	for i := range targets {
		sum := sha256.Sum256(binary.BigEndian.AppendUint64(nil, uint64(from+i)))
		targets[i] = fmt.Sprintf("registry.example.com/t%x/app%d@sha256:%x", sum[30:], sum[29]%8, sum)
	}
	return targets
}
