# Example Prometheus rules, for a scrape job named weir. docs/reference/monitoring.md describes the metrics.
groups:
  - name: weir
    rules:
      - alert: WeirDown
        expr: up{job="weir"} == 0 or weir_database_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is down or cannot read its database. Run `weir doctor`."

      # The excluded reasons are work in progress, which WeirBacklogStalled covers, and operators' decisions.
      - alert: WeirCoverageGaps
        expr: |
          max by (source, scanner, reason) (
            weir_coverage_gaps{reason!~"not_listed|not_resolved|not_queued|unverified|waiting|paused|disabled|cold|retired|filtered"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} has {{ $value }} coverage gaps with the reason {{ $labels.reason }}. `weir coverage --source {{ $labels.source }}` gives the remedy."

      - alert: WeirSummaryStale
        expr: min(weir_summary_age_seconds) > 2 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The coverage and findings metrics are {{ $value | humanizeDuration }} old. Run `weir doctor`."

      - alert: WeirSourcePaused
        expr: max by (source) (weir_source_paused) == 1
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} has been paused for two hours. `weir source resume {{ $labels.source }}` resumes it."

      - alert: WeirBacklogStalled
        expr: max by (source, kind, scanner) (weir_oldest_due_age_seconds) > 6 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.kind }} of {{ $labels.source }} has been due for {{ $value | humanizeDuration }}. Start or add workers."

      - alert: WeirLeasesExpiring
        expr: max(weir_recent_lease_expiries) > 10
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Scanners keep crashing or stop renewing their leases. Read their logs.

      - alert: WeirLeasesNotSettled
        expr: max by (source, kind, scanner) (weir_expired_leases) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Expired leases of {{ $labels.source }} are not being settled. Check in River UI that no queue is paused."

      - alert: WeirScansFailing
        expr: max by (source, scanner) (delta(weir_targets{kind="digest", status="failed"}[1h])) > 10
        labels: {severity: warning}
        annotations:
          summary: "Scans of {{ $labels.source }} by {{ $labels.scanner }} are failing. `weir targets --source {{ $labels.source }} --scanner {{ $labels.scanner }} --status failed` lists them."

      - alert: WeirDeepPassLate
        expr: max by (source) (weir_deep_pass_lateness_seconds) > 6 * 3600
        labels: {severity: warning}
        annotations:
          summary: "A deep pass of {{ $labels.source }} is {{ $value | humanizeDuration }} late. See `weir status`."

      - alert: WeirPassesFailing
        expr: max by (source) (weir_last_pass_failed * weir_source_running) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Passes of {{ $labels.source }} keep failing. `weir status` has the cause."

      - alert: WeirCredentialsMissing
        expr: max by (source) (weir_credentials_missing * weir_source_running) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A node has no credentials for {{ $labels.source }}. `weir doctor` says what to set."

      - alert: WeirCredentialsRefused
        expr: max by (host) (weir_provider_refused_credentials) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} refuses a credential. Replace its token."

      - alert: WeirProviderFailing
        expr: |
          sum by (host) (rate(weir_provider_requests_total{category!~"ok|not_found|cooldown"}[15m]))
            / sum by (host) (rate(weir_provider_requests_total[15m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests to {{ $labels.host }} fail. Run `weir doctor`."

      - alert: WeirClaimsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(weir_claim_duration_seconds_bucket{long_poll="false"}[10m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Claims take over a second. `weir doctor` finds an old open transaction.
