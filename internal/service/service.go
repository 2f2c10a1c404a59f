// Package service implements every operation of Weir once, behind the CLI, the HTTP
// API, the dashboard and the Go client. A method checks the caller's role, validates
// its input, calls the domain packages and returns weirtype values.
package service

import (
	"iter"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/internal/core/enqueue"
	"github.com/weirq/weir/internal/core/event"
	"github.com/weirq/weir/internal/core/hold"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/core/report"
	"github.com/weirq/weir/internal/inspect/findings"
	"github.com/weirq/weir/internal/provider"
)

// Backend is every operation. [Service] implements it on PostgreSQL, and
// apiclient.Client over HTTP. Each resource's file declares its own methods.
type Backend interface {
	claimBackend
	configBackend
	coverageBackend
	discoveryBackend
	enqueueBackend
	explainBackend
	findingBackend
	gateBackend
	holdBackend
	notificationBackend
	reportBackend
	retentionBackend
	sourceBackend
	statusBackend
	tokenBackend
	targetBackend
	workloadBackend

	// Close releases the connections that the backend opened.
	Close()
}

// Options configure a Service.
type Options struct {
	// Direct means that the callers hold the database's credentials, so no role
	// restricts them. Otherwise each call's context must carry an [auth.Principal].
	Direct bool
	// ApplyDispatcher runs applies as jobs. If it is nil, they run in the caller's goroutine.
	ApplyDispatcher hold.Dispatcher
	// OpenS3 connects to an S3 report store. If it is nil, only the PostgreSQL store is available.
	OpenS3 report.S3Opener
	// Drivers lets Diagnose probe the providers. If it is nil, they are reported as not probed.
	Drivers provider.Factory
}

// Service runs operations on PostgreSQL. It is safe for concurrent use.
type Service struct {
	options   Options
	pool      *pgxpool.Pool
	queue     *queue.Queue
	archive   *report.Archive
	enqueuer  *enqueue.Enqueuer
	deliverer *event.Deliverer

	webhookConfigs *configstore.Cache
	advisories     findings.AdvisoryCache
}

// New returns a Service on pool. Close it before the pool.
func New(pool *pgxpool.Pool, options Options) *Service {
	return &Service{options: options, pool: pool, queue: queue.New(pool), archive: report.NewArchive(pool, options.OpenS3),
		enqueuer: enqueue.New(pool), deliverer: event.NewDeliverer(pool),
		webhookConfigs: configstore.NewCache(pool)}
}

// Close ends the listening connection, if a waiting claim opened one.
func (s *Service) Close() {
	s.queue.Close()
}

// yieldError returns a sequence that yields only err.
func yieldError[Item any](err error) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		var zero Item
		yield(zero, err)
	}
}
