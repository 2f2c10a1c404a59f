// Package metrics implements /metrics. Label values come from the config's
// source, scanner and host names and from closed sets: never from a query or a target.
package metrics

import (
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/service"
)

// maxScrapes bounds the database connections that scrapes can take.
const maxScrapes = 4

// Metrics are one node's. It is safe for concurrent use.
type Metrics struct {
	http.Handler
	requests *prometheus.CounterVec
	claims   *prometheus.HistogramVec
	// LongPolls counts the claims that are waiting for work.
	LongPolls prometheus.Gauge
}

// New returns Metrics that read the installation's state from pool at each scrape.
func New(pool *pgxpool.Pool, logger *slog.Logger) *Metrics {
	m := &Metrics{
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "weir_provider_requests_total", Help: "This node's provider requests, by outcome.",
		}, []string{"host", "purpose", "category"}),
		claims: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "weir_claim_duration_seconds", Help: "How long this node's HTTP claims took to return work. A long-poll's includes its wait.",
			Buckets: prometheus.ExponentialBuckets(0.001, 2, 17),
		}, []string{"long_poll"}),
		LongPolls: prometheus.NewGauge(prometheus.GaugeOpts{Name: "weir_long_polls", Help: "HTTP claims that are waiting for work on this node."}),
	}
	m.claims.WithLabelValues("false") // an idle node shows the series too
	// A collector receives no request context, so the server checks the role of a scrape.
	shared := collector{service: service.New(pool, service.Options{Direct: true}), logger: logger}
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.requests, m.claims, m.LongPolls, shared,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.Handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
	return m
}

// ObserveRequest is a budget.Observer.
func (m *Metrics) ObserveRequest(host string, purpose provider.Purpose, category provider.Category) {
	if category == "" {
		category = "ok"
	}
	m.requests.WithLabelValues(host, string(purpose), string(category)).Inc()
}

// ObserveClaim records how long a claim that returned work took.
func (m *Metrics) ObserveClaim(duration time.Duration, isLongPoll bool) {
	m.claims.WithLabelValues(strconv.FormatBool(isLongPoll)).Observe(duration.Seconds())
}
