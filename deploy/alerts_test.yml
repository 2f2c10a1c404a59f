# Run with `promtool test rules deploy/alerts_test.yml`. Each instance is a node.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a fault raises one alert for all nodes; progress, decisions and closed gaps raise none
    interval: 1m
    input_series:
      - {series: 'weir_coverage_gaps{instance="a", source="own", scanner="syft", reason="failed"}', values: 3x120}
      - {series: 'weir_coverage_gaps{instance="b", source="own", scanner="syft", reason="failed"}', values: 3x120}
      - {series: 'weir_coverage_gaps{instance="a", source="own", scanner="syft", reason="waiting"}', values: 9x120}
      - {series: 'weir_coverage_gaps{instance="a", source="own", scanner="syft", reason="cold"}', values: 9x120}
      - {series: 'weir_coverage_gaps{instance="a", source="own", scanner="syft", reason="stale"}', values: 1x30 stale}
    alert_rule_test:
      - {eval_time: 59m, alertname: WeirCoverageGaps}
      - eval_time: 61m
        alertname: WeirCoverageGaps
        exp_alerts:
          - exp_labels: {severity: warning, source: own, scanner: syft, reason: failed}
            exp_annotations: {summary: "own has 3 coverage gaps with the reason failed. `weir coverage --source own` gives the remedy."}

  - name: a source left paused raises an alert; a short pause and a disabled source raise none
    interval: 1m
    input_series:
      - {series: 'weir_source_paused{instance="a", source="own"}', values: 1x180}
      - {series: 'weir_source_paused{instance="b", source="own"}', values: 1x180}
      - {series: 'weir_source_paused{instance="a", source="resumed"}', values: 1x60 0x120}
      - {series: 'weir_source_paused{instance="a", source="disabled"}', values: 0x180}
    alert_rule_test:
      - {eval_time: 119m, alertname: WeirSourcePaused}
      - eval_time: 121m
        alertname: WeirSourcePaused
        exp_alerts:
          - exp_labels: {severity: warning, source: own}
            exp_annotations: {summary: "own has been paused for two hours. `weir source resume own` resumes it."}

  - name: a summary that stops refreshing raises an alert
    interval: 1m
    input_series:
      - {series: 'weir_summary_age_seconds{instance="a"}', values: 0+60x180}
    alert_rule_test:
      - {eval_time: 119m, alertname: WeirSummaryStale}
      - eval_time: 140m
        alertname: WeirSummaryStale
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The coverage and findings metrics are 2h 20m 0s old. Run `weir doctor`."}

  - name: failed scans raise an alert whose command selects only those rows
    interval: 1m
    input_series:
      - {series: 'weir_targets{instance="a", kind="digest", status="failed", source="own", scanner="syft"}', values: 0+1x60}
      - {series: 'weir_targets{instance="a", kind="digest", status="failed", source="old", scanner="syft"}', values: 500x60}
    alert_rule_test:
      - eval_time: 60m
        alertname: WeirScansFailing
        exp_alerts:
          - exp_labels: {severity: warning, source: own, scanner: syft}
            exp_annotations: {summary: "Scans of own by syft are failing. `weir targets --source own --scanner syft --status failed` lists them."}
