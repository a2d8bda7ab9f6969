# Prometheus alert rules for clickroll. docs/operations.md has the remedy for each.
groups:
  - name: clickroll
    rules:
      - alert: ClickrollDown
        expr: up{job="clickroll"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} doesn't answer."}
      - alert: ClickrollStale
        expr: >-
          clickroll_as_of_age_seconds > 300
          or (clickroll_kafka_lag_records > 0 unless clickroll_as_of_age_seconds)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "asOf is more than five minutes old."}
      - alert: ClickrollPartitionStopped
        expr: clickroll_kafka_stopped_partitions > 0
        labels: {severity: critical}
        annotations: {summary: "A partition is stopped: {{ $labels.cause }}."}
      - alert: ClickrollBrokerUnreachable
        expr: clickroll_kafka_state{state="unreachable"} == 1
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "The broker or the topic can't be reached."}
      - alert: ClickrollRejectingRows
        expr: sum without (code) (increase(clickroll_rows_rejected_total{code!="expired"}[10m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Rows were rejected, so their clicks aren't counted."}
      - alert: ClickrollDrift
        expr: clickroll_run_drift_ratio{scope="overall",clicks="all"} > 0.001
        labels: {severity: warning}
        annotations: {summary: "The last run is more than 0.1% from the stream."}
      - alert: ClickrollAccountDrift
        expr: clickroll_run_drift_ratio{scope="worst_account",clicks="all"} > 0.005
        labels: {severity: warning}
        annotations: {summary: "For some account, the last run is more than 0.5% from the stream."}
      - alert: ClickrollFinalLate
        expr: clickroll_newest_final_age_seconds > 36 * 3600
        labels: {severity: warning}
        annotations: {summary: "The newest final counts ended more than 36 hours ago."}
      - alert: ClickrollReplicasDiffer
        expr: count by (job) (count_values by (job) ("digest", clickroll_final_runs_digest)) > 1
        for: 1h
        labels: {severity: critical}
        annotations: {summary: "The nodes have had different final runs in force for an hour."}
      - alert: ClickrollRunLeftStaged
        expr: clickroll_oldest_staged_run_age_seconds > 24 * 3600
        labels: {severity: warning}
        annotations: {summary: "A run was staged more than a day ago, and never committed."}
      - alert: ClickrollStoreFailing
        expr: >-
          clickroll_store_failing == 1 or clickroll_damaged_segments > 0
          or clickroll_damage_errors_total > 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The disk is full or failing, or a file is damaged."}
      - alert: ClickrollDataLost
        expr: clickroll_lost_ranges > 0
        labels: {severity: critical}
        annotations: {summary: "A repair has left some of the stream's figures too low."}
      - alert: ClickrollClockLeap
        expr: clickroll_retention_lag_seconds > 0
        labels: {severity: warning}
        annotations: {summary: "The clock has leapt ahead, and retention hasn't followed it."}
      - alert: ClickrollMergesBehind
        expr: clickroll_merge_backlog_segments > 1000 and deriv(clickroll_merge_backlog_segments[30m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Merging doesn't keep up."}
      - alert: ClickrollServerErrors
        expr: sum without (method, route) (rate(clickroll_requests_total{status="5xx"}[5m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Requests are failing, or being turned away."}
