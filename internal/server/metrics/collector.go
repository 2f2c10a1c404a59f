package metrics

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/service"
)

// scrapeTimeout is below Prometheus's default, so that a blocked database is reported as down.
const scrapeTimeout = 8 * time.Second

// collector collects the gauges that all nodes share.
type collector struct {
	service *service.Service
	logger  *slog.Logger
}

// Describe sends nothing, because the config determines which series exist.
func (collector) Describe(chan<- *prometheus.Desc) {}

// Collect omits the gauges while the database is unreachable, instead of reporting zeros.
func (c collector) Collect(ch chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	out := sampleWriter(ch)
	m, err := c.service.GetMetrics(ctx)
	out.writeFlag("database_up", "Whether this scrape could read the database.", err == nil, nil)
	if err != nil {
		c.logger.Error("cannot read the metrics", "error", err)
		return
	}

	budgets := map[string]*weirtype.Budget{}
	for _, source := range m.Sources {
		out.writeSource(source, m.Now)
		out.writeRows(m, service.RowGroup{Source: source.Name, Kind: weirtype.KindAnchor}, source.Anchors)
		for scanner, counts := range source.Scanners {
			out.writeRows(m, service.RowGroup{Source: source.Name, Kind: weirtype.KindDigest, Scanner: scanner}, counts)
		}
		if source.Budget != nil {
			budgets[source.Budget.Host] = source.Budget
		}
	}
	for _, budget := range budgets {
		out.writeBudget(budget, m.Now)
	}
	out.writeGauge("recent_lease_expiries", "Claims whose lease expired in the last ten minutes.", float64(m.RecentExpiryCount), nil)
	out.writeGauge("nodes", "Live `weir serve` processes.", float64(len(m.Nodes)), nil)
	if m.Summary != nil {
		out.writeCoverage(m.Summary.Coverage, m.Now)
		for _, findings := range m.Summary.Findings {
			out.writeGauge("findings", "Findings in the latest reports of current images.", float64(findings.Count),
				prometheus.Labels{"source": findings.Source, "scanner": findings.Scanner, "severity": string(findings.Severity)})
		}
	}
}

// sampleWriter receives the samples of one scrape.
type sampleWriter chan<- prometheus.Metric

func (out sampleWriter) writeGauge(name, help string, value float64, labels prometheus.Labels) {
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc("weir_"+name, help, nil, labels), prometheus.GaugeValue, value)
}

func (out sampleWriter) writeFlag(name, help string, isSet bool, labels prometheus.Labels) {
	var value float64
	if isSet {
		value = 1
	}
	out.writeGauge(name, help, value, labels)
}

func (out sampleWriter) writeRows(m service.Metrics, group service.RowGroup, counts weirtype.Counts) {
	labels := prometheus.Labels{"source": group.Source, "kind": group.Kind, "scanner": group.Scanner}
	out.writeGauge("oldest_due_age_seconds", "How long the oldest claimable row has been due.", m.OldestDueAges[group].Seconds(), labels)
	out.writeGauge("expired_leases", "Leases that have expired and are not settled yet.", float64(m.ExpiredLeaseCounts[group]), labels)
	for _, status := range weirtype.ListStatuses() {
		labels["status"] = status
		out.writeGauge("targets", "Queue rows. The backlog is pending plus deferred.", float64(counts.Of(status)), labels)
	}
}

func (out sampleWriter) writeSource(source weirtype.SourceStatus, now time.Time) {
	labels := prometheus.Labels{"source": source.Name}
	isRunning := source.State == weirtype.SourceRunning
	var lateness time.Duration
	if source.NextDeepAt != nil && isRunning {
		lateness = max(0, now.Sub(*source.NextDeepAt))
	}
	out.writeFlag("source_running", "Whether the source is enabled and not paused.", isRunning, labels)
	out.writeFlag("source_paused", "Whether the source is enabled and paused.", source.State == weirtype.SourcePaused, labels)
	out.writeGauge("deep_pass_lateness_seconds", "How long the most overdue deep pass of a running source has been due.", lateness.Seconds(), labels)
	out.writeFlag("last_pass_failed", "Whether the source's latest pass failed.", source.LastPass != nil && source.LastPass.Outcome == weirtype.PassFailed, labels)
	out.writeFlag("credentials_missing", "Whether a live node lacks the source's credentials.", source.MissingCredentials != nil, labels)
	retries := source.Retries
	for status, retryCount := range map[string]int64{weirtype.RetryPending: retries.Pending, weirtype.RetryLeased: retries.Leased, weirtype.RetryHeld: retries.Held} {
		labels["status"] = status
		out.writeGauge("discovery_retries", "Open discovery retry work.", float64(retryCount), labels)
	}
}

func (out sampleWriter) writeBudget(budget *weirtype.Budget, now time.Time) {
	labels := prometheus.Labels{"host": budget.Host}
	var cooldown time.Duration
	if budget.CooldownUntil != nil {
		cooldown = max(0, budget.CooldownUntil.Sub(now))
	}
	out.writeGauge("provider_budget_per_minute", "Requests per minute that all nodes together may send.", float64(budget.PerMinute), labels)
	out.writeGauge("provider_cooldown_seconds", "The remaining cooldown that the provider requested.", cooldown.Seconds(), labels)
	out.writeGauge("provider_refused_credentials", "Credentials that the provider rejected and that are in cooldown.", float64(budget.RestingCredentials), labels)
}

func (out sampleWriter) writeCoverage(coverage weirtype.CoverageSummary, now time.Time) {
	out.writeGauge("summary_age_seconds", "The age of the coverage and findings gauges.", now.Sub(coverage.ComputedAt).Seconds(), nil)
	out.writeFlag("coverage_complete", "Whether `weir coverage` exits 0.", coverage.IsComplete(), nil)
	for _, group := range coverage.Groups {
		labels := prometheus.Labels{"source": group.Source, "scanner": group.Scanner}
		out.writeGauge("coverage_covered", "Coverage lines that are covered.", float64(group.Covered), labels)
		if group.OldestScan != nil {
			out.writeGauge("oldest_scan_age_seconds", "The age of the oldest scan among the covered lines.", now.Sub(*group.OldestScan).Seconds(), labels)
		}
		for reason, gapCount := range group.GapsByReason {
			if openCount := gapCount - group.AllowedByReason[reason]; openCount > 0 {
				labels["reason"] = string(reason)
				out.writeGauge("coverage_gaps", "Coverage gaps that no exception accepts.", float64(openCount), labels)
			}
		}
	}
}
