rule_files: [../../deploy/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'clickroll_as_of_age_seconds{instance="stale"}', values: "60+60x20"}
      - {series: 'clickroll_as_of_age_seconds{instance="fresh"}', values: "60x20"}
      - {series: 'clickroll_kafka_stopped_partitions{cause="out_of_range"}', values: "1x20"}
      - {series: 'clickroll_kafka_stopped_partitions{cause="unreadable"}', values: "0x20"}
      - {series: 'clickroll_run_drift_ratio{scope="overall",clicks="valid"}', values: "0.2x20"}
      - {series: 'clickroll_run_drift_ratio{scope="overall",clicks="all"}', values: "0.0009x9 0.0011x10"}
      - {series: 'clickroll_run_drift_ratio{scope="worst_account",clicks="all"}', values: "0.004x9 0.006x10"}
      - {series: clickroll_lost_ranges, values: "0x9 2x10"}
      - {series: clickroll_retention_lag_seconds, values: "0x9 31449600x10"}
      - {series: clickroll_oldest_staged_run_age_seconds, values: "86000+60x20"}
    alert_rule_test:
      - {eval_time: 5m, alertname: ClickrollRunLeftStaged}
      - eval_time: 15m
        alertname: ClickrollRunLeftStaged
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "A run was staged more than a day ago, and never committed."}
      - {eval_time: 5m, alertname: ClickrollDataLost}
      - {eval_time: 5m, alertname: ClickrollClockLeap}
      - eval_time: 15m
        alertname: ClickrollDataLost
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "A repair has left some of the stream's figures too low."}
      - eval_time: 15m
        alertname: ClickrollClockLeap
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The clock has leapt ahead, and retention hasn't followed it."}
      - {eval_time: 5m, alertname: ClickrollStale}
      - {eval_time: 5m, alertname: ClickrollDrift}
      - {eval_time: 5m, alertname: ClickrollAccountDrift}
      - eval_time: 15m
        alertname: ClickrollStale
        exp_alerts:
          - exp_labels: {severity: critical, instance: stale}
            exp_annotations: {summary: "asOf is more than five minutes old."}
      - eval_time: 15m
        alertname: ClickrollPartitionStopped
        exp_alerts:
          - exp_labels: {severity: critical, cause: out_of_range}
            exp_annotations: {summary: "A partition is stopped: out_of_range."}
      - eval_time: 15m
        alertname: ClickrollDrift
        exp_alerts:
          - exp_labels: {severity: warning, scope: overall, clicks: all}
            exp_annotations: {summary: "The last run is more than 0.1% from the stream."}
      - eval_time: 15m
        alertname: ClickrollAccountDrift
        exp_alerts:
          - exp_labels: {severity: warning, scope: worst_account, clicks: all}
            exp_annotations: {summary: "For some account, the last run is more than 0.5% from the stream."}
  - interval: 1m
    input_series:
      - {series: 'clickroll_final_runs_digest{job="clickroll",instance="a"}', values: "7x9 8x200"}
      - {series: 'clickroll_final_runs_digest{job="clickroll",instance="b"}', values: "7x39 8x59 9x100"}
    alert_rule_test:
      - {eval_time: 90m, alertname: ClickrollReplicasDiffer}
      - eval_time: 180m
        alertname: ClickrollReplicasDiffer
        exp_alerts:
          - exp_labels: {severity: critical, job: clickroll}
            exp_annotations: {summary: "The nodes have had different final runs in force for an hour."}
