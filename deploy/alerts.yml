# Prometheus alert rules for clickroll. docs/reference/metrics.md has the remedy for each.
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
  - name: clickroll-clicks
    rules:
      - alert: ClickrollClicksUnsaved
        expr: increase(clickroll_redirects_total{outcome="unsaved"}[10m]) > 0
        labels: {severity: critical}
        annotations: {summary: "Viewers are redirected, but their clicks are lost."}
      - alert: ClickrollRedirectsSlow
        expr: histogram_quantile(0.99, rate(clickroll_redirect_duration_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "More than 1% of redirects take over 100 ms."}
      - alert: ClickrollBadLinks
        expr: >-
          (rate(clickroll_redirects_total{outcome="bad_link"}[5m]) > 0.1)
          / ignoring (outcome) sum without (outcome) (rate(clickroll_redirects_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "More than 5% of links are refused."}
      - alert: ClickrollRejectingClicks
        expr: sum without (code) (increase(clickroll_clicks_rejected_total{code!="erased"}[10m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Clicks were rejected, so they are neither counted nor archived."}
      # A healthy spool takes a click now and then, and is soon emptied.
      - alert: ClickrollSpoolGrowing
        expr: >-
          (clickroll_spool_bytes > 0 unless resets(clickroll_spool_bytes[5m]) > 0)
          or clickroll_spool_bytes > 2^30
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Clicks wait in the spool, since the topic doesn't take them."}
      - alert: ClickrollSpoolFailing
        expr: clickroll_spool_failing == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The spool can't be read, or the topic refuses its clicks."}
      - alert: ClickrollCounterBehind
        expr: clickroll_counting_lag_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Clicks wait more than a minute to be counted."}
      - alert: ClickrollArchiverBehind
        expr: clickroll_archiver_lag_seconds > 15 * 60
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The archiver hasn't caught up for 15 minutes."}
      - alert: ClickrollClicksFailing
        expr: clickroll_clicks_failing == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Counting, archiving or the archive's upkeep is failing."}
      - alert: ClickrollClickTopicStopped
        expr: clickroll_click_topics{state="stopped"} > 0
        labels: {severity: critical}
        annotations: {summary: "A topic of clicks has a stopped partition."}
      - alert: ClickrollClickTopicUnreachable
        expr: clickroll_click_topics{state="unreachable"} > 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "A topic of clicks, or its broker, can't be reached."}
      # This one and the next need a click a second, since a few clicks make no surge.
      - alert: ClickrollRepeatSurge
        expr: >-
          rate(clickroll_clicks_repeated_total[10m]) / (
            rate(clickroll_clicks_repeated_total[10m]) + rate(clickroll_clicks_valid_total[10m])
            + sum without (reason) (rate(clickroll_clicks_invalid_total[10m])) > 1
          ) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "More than a quarter of the clicks are repeats."}
      - alert: ClickrollInvalidSurge
        expr: >-
          sum without (reason) (rate(clickroll_clicks_invalid_total[10m])) / (
            rate(clickroll_clicks_valid_total[10m])
            + sum without (reason) (rate(clickroll_clicks_invalid_total[10m])) > 1
          ) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "More than a quarter of the counted clicks are invalid."}
      - alert: ClickrollDedupShort
        expr: clickroll_dedup_covered_seconds < 0.9 * clickroll_dedup_wanted_seconds
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Ids are forgotten early, so a late repeat counts until the recount."}
      - alert: ClickrollDayNotFinalized
        expr: clickroll_unfinalized_dates > 0
        labels: {severity: warning}
        annotations: {summary: "The server couldn't make a day final."}
      - alert: ClickrollClickWarnings
        expr: increase(clickroll_click_warnings_total[1h]) > 0
        labels: {severity: warning}
        annotations: {summary: "Clicks called for a warning: {{ $labels.code }}."}
