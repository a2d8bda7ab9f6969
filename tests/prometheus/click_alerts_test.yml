# On the instance "sick", everything goes wrong after ten minutes. "well" has only the usual
# blemishes, and "quiet" has too few clicks to judge by.
rule_files: [../../deploy/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'clickroll_redirects_total{outcome="saved",instance="sick"}', values: "0+600x60"}
      - {series: 'clickroll_redirects_total{outcome="saved",instance="well"}', values: "0+600x60"}
      - {series: 'clickroll_redirects_total{outcome="unsaved",instance="sick"}', values: "0x9 0+1x50"}
      - {series: 'clickroll_redirects_total{outcome="unsaved",instance="well"}', values: "3x60"}
      - {series: 'clickroll_redirects_total{outcome="bad_link",instance="sick"}', values: "0x9 0+60x50"}
      - {series: 'clickroll_redirects_total{outcome="bad_link",instance="well"}', values: "0+20x60"}
      - {series: 'clickroll_redirect_duration_seconds_bucket{le="0.1",instance="sick"}', values: "0+600x9 6000+580x50"}
      - {series: 'clickroll_redirect_duration_seconds_bucket{le="0.1",instance="well"}', values: "0+597x60"}
      - {series: 'clickroll_redirect_duration_seconds_bucket{le="1",instance="sick"}', values: "0+600x60"}
      - {series: 'clickroll_redirect_duration_seconds_bucket{le="1",instance="well"}', values: "0+600x60"}
      - {series: 'clickroll_redirect_duration_seconds_bucket{le="+Inf",instance="sick"}', values: "0+600x60"}
      - {series: 'clickroll_redirect_duration_seconds_bucket{le="+Inf",instance="well"}', values: "0+600x60"}
      - {series: 'clickroll_clicks_rejected_total{code="bad_value",instance="sick"}', values: "0x9 0+1x50"}
      - {series: 'clickroll_clicks_rejected_total{code="bad_value",instance="well"}', values: "2x60"}
      - {series: 'clickroll_clicks_rejected_total{code="erased",instance="sick"}', values: "0+5x60"}
      - {series: 'clickroll_clicks_rejected_total{code="erased",instance="well"}', values: "0+5x60"}
      - {series: 'clickroll_spool_bytes{instance="sick"}', values: "0x9 300x50"}
      - {series: 'clickroll_spool_bytes{instance="well"}', values: "300+300x2 100 300+300x2 100 300+300x2 100 300+300x2 100 300+300x2 100 300+300x2 100 300+300x2 100 300+300x2 100 300+300x2 100 300+300x2 100 300+300x2 100 300+300x2 100 300+300x2 100 300+300x2 100 300+300x2 100"}
      - {series: 'clickroll_spool_failing{instance="sick"}', values: "0x9 1x50"}
      - {series: 'clickroll_spool_failing{instance="well"}', values: "0x44 1 0x9"}
      - {series: 'clickroll_counting_lag_seconds{instance="sick"}', values: "0x9 60+30x50"}
      - {series: 'clickroll_counting_lag_seconds{instance="well"}', values: "2x60"}
      - {series: 'clickroll_archiver_lag_seconds{instance="sick"}', values: "0x9 0+60x50"}
      - {series: 'clickroll_archiver_lag_seconds{instance="well"}', values: "200x60"}
      - {series: 'clickroll_clicks_failing{instance="sick"}', values: "0x9 1x50"}
      - {series: 'clickroll_clicks_failing{instance="well"}', values: "0x44 1 0x9"}
      - {series: 'clickroll_click_topics{state="running",instance="sick"}', values: "2x9 0x50"}
      - {series: 'clickroll_click_topics{state="running",instance="well"}', values: "2x60"}
      - {series: 'clickroll_click_topics{state="stopped",instance="sick"}', values: "0x9 1x50"}
      - {series: 'clickroll_click_topics{state="stopped",instance="well"}', values: "0x60"}
      - {series: 'clickroll_click_topics{state="unreachable",instance="sick"}', values: "0x9 1x50"}
      - {series: 'clickroll_click_topics{state="unreachable",instance="well"}', values: "0x44 1 0x9"}
      - {series: 'clickroll_clicks_valid_total{instance="sick"}', values: "0+600x60"}
      - {series: 'clickroll_clicks_valid_total{instance="well"}', values: "0+600x60"}
      - {series: 'clickroll_clicks_repeated_total{instance="sick"}', values: "0x9 0+500x50"}
      - {series: 'clickroll_clicks_repeated_total{instance="well"}', values: "0+100x60"}
      - {series: 'clickroll_clicks_invalid_total{reason="bot",instance="sick"}', values: "0x9 0+150x50"}
      - {series: 'clickroll_clicks_invalid_total{reason="bot",instance="well"}', values: "0+60x60"}
      - {series: 'clickroll_clicks_invalid_total{reason="rate",instance="sick"}', values: "0x9 0+150x50"}
      - {series: 'clickroll_clicks_invalid_total{reason="rate",instance="well"}', values: "0+60x60"}
      - {series: 'clickroll_dedup_wanted_seconds{instance="sick"}', values: "86400x60"}
      - {series: 'clickroll_dedup_wanted_seconds{instance="well"}', values: "600x60"}
      - {series: 'clickroll_dedup_covered_seconds{instance="sick"}', values: "86400x9 7200x50"}
      - {series: 'clickroll_dedup_covered_seconds{instance="well"}', values: "600x60"}
      - {series: 'clickroll_unfinalized_dates{instance="sick"}', values: "0x9 1x50"}
      - {series: 'clickroll_unfinalized_dates{instance="well"}', values: "0x60"}
      - {series: 'clickroll_click_warnings_total{code="events",instance="sick"}', values: "0x9 1x50"}
      - {series: 'clickroll_click_warnings_total{code="events",instance="well"}', values: "1x60"}
      - {series: 'clickroll_redirects_total{outcome="bad_link",instance="quiet"}', values: "0+2x60"}
      - {series: 'clickroll_clicks_valid_total{instance="quiet"}', values: "0+1x60"}
      - {series: 'clickroll_clicks_repeated_total{instance="quiet"}', values: "0+9x60"}
      - {series: 'clickroll_clicks_invalid_total{reason="bot",instance="quiet"}', values: "0+9x60"}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 9m}
    alert_rule_test:
      - eval_time: 45m
        alertname: ClickrollClicksUnsaved
        exp_alerts:
          - exp_labels: {severity: critical, instance: sick, outcome: unsaved}
            exp_annotations: {summary: "Viewers are redirected, but their clicks are lost."}
      - eval_time: 45m
        alertname: ClickrollRedirectsSlow
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations: {summary: "More than 1% of redirects take over 100 ms."}
      - eval_time: 45m
        alertname: ClickrollBadLinks
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations: {summary: "More than 5% of links are refused."}
      - eval_time: 45m
        alertname: ClickrollRejectingClicks
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations: {summary: "Clicks were rejected, so they are neither counted nor archived."}
      - eval_time: 45m
        alertname: ClickrollSpoolGrowing
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations: {summary: "Clicks wait in the spool, since the topic doesn't take them."}
      - eval_time: 45m
        alertname: ClickrollSpoolFailing
        exp_alerts:
          - exp_labels: {severity: critical, instance: sick}
            exp_annotations: {summary: "The spool can't be read, or the topic refuses its clicks."}
      - eval_time: 45m
        alertname: ClickrollCounterBehind
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations: {summary: "Clicks wait more than a minute to be counted."}
      - eval_time: 45m
        alertname: ClickrollArchiverBehind
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations: {summary: "The archiver hasn't caught up for 15 minutes."}
      - eval_time: 45m
        alertname: ClickrollClicksFailing
        exp_alerts:
          - exp_labels: {severity: critical, instance: sick}
            exp_annotations: {summary: "Counting, archiving or the archive's upkeep is failing."}
      - eval_time: 45m
        alertname: ClickrollClickTopicStopped
        exp_alerts:
          - exp_labels: {severity: critical, instance: sick, state: stopped}
            exp_annotations: {summary: "A topic of clicks has a stopped partition."}
      - eval_time: 45m
        alertname: ClickrollClickTopicUnreachable
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick, state: unreachable}
            exp_annotations: {summary: "A topic of clicks, or its broker, can't be reached."}
      - eval_time: 45m
        alertname: ClickrollRepeatSurge
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations: {summary: "More than a quarter of the clicks are repeats."}
      - eval_time: 45m
        alertname: ClickrollInvalidSurge
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations: {summary: "More than a quarter of the counted clicks are invalid."}
      - eval_time: 45m
        alertname: ClickrollDedupShort
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations: {summary: "Ids are forgotten early, so a late repeat counts until the recount."}
      - eval_time: 45m
        alertname: ClickrollDayNotFinalized
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick}
            exp_annotations: {summary: "The server couldn't make a day final."}
      - eval_time: 45m
        alertname: ClickrollClickWarnings
        exp_alerts:
          - exp_labels: {severity: warning, instance: sick, code: events}
            exp_annotations: {summary: "Clicks called for a warning: events."}
