/* GET /metrics, in Prometheus's text format. It needs no token, so it names no id. */
#include "http/api/render/prometheus.h"
#include "http/api/reply.h"
#include "http/api/route.h"
#include "ingest/totals/doubts.h"
#include "storage/base/time/clock.h"
#include "storage/snapshot/run_digest.h"
#include "storage/snapshot/usage.h"

static void write_rows(struct buffer *out, const struct write_counts *write_counts) {
    metric_add(out, "rows_accepted_total", "Rows of the stream that were accepted.",
               (int64_t)write_counts->accepted);
    metric_add(out, "rows_raised_total", "Keys whose total rose.", (int64_t)write_counts->raised);
    metric_declare(out, "rows_rejected_total", "Rows of the stream that were rejected.");
    for (enum reject_code code = 0; code < REJECT_CODES; code++)
        metric_add_labelled(out, "rows_rejected_total", "code", reject_code_name(code),
                            write_counts->rejected[code]);
    static const enum warning_code warned[] = {WARN_COLLISION, WARN_LONG_WINDOW, WARN_PLACEHOLDER};
    metric_declare(out, "row_warnings_total", "Batches of totals that called for a warning.");
    for (size_t i = 0; i < COUNT_OF(warned); i++)
        metric_add_labelled(out, "row_warnings_total", "code", warning_code_name(warned[i]),
                            doubts_count(warned[i]));
}

static void write_tiers(struct buffer *out, const struct snapshot *snapshot) {
    struct usage usages[USAGE_KINDS];
    usage_measure(snapshot, usages);
    metric_declare(out, "tier_bytes", "Bytes of segments.");
    for (unsigned kind = 0; kind < USAGE_KINDS; kind++)
        metric_add_labelled(out, "tier_bytes", "tier", usage_name(kind), usages[kind].bytes);
    metric_declare(out, "tier_segments", "Segments.");
    for (unsigned kind = 0; kind < USAGE_KINDS; kind++)
        metric_add_labelled(out, "tier_segments", "tier", usage_name(kind), usages[kind].segments);
    metric_add(out, "merge_backlog_segments",
               "Segments of the stream beyond one for each partition.",
               (int64_t)usage_backlog(snapshot));
    metric_add(out, "unflushed_rows", "Rows that are only in memory and in the log.",
               (int64_t)snapshot->fresh->rows);
}

static void write_drift(struct buffer *out, const struct run_list *list) {
    const struct run *last = NULL;
    for (size_t i = 0; i < list->runs.count; i++) {
        const struct run *run = list->runs.items[i];
        if (run_is_committed_final(run) && run->drift.is_known &&
            (!last || run->commit_order > last->commit_order))
            last = run;
    }
    if (!last) return;
    metric_declare(out, "run_drift_ratio",
                   "How far the last final run was from the stream when it was committed.");
    for (enum drift_scope scope = 0; scope < DRIFT_SCOPES; scope++)
        for (enum drift_clicks clicks = 0; clicks < DRIFT_CLICKS; clicks++)
            buffer_printf(out, "clickroll_run_drift_ratio{scope=\"%s\",clicks=\"%s\"} %.9g\n",
                          scope == DRIFT_OVERALL ? "overall" : "worst_account",
                          clicks == DRIFT_VALID ? "valid" : "all",
                          last->drift.billionths[scope][clicks] / 1e9);
}

static int64_t oldest_staged_age(const struct run_list *list, int64_t now) {
    int64_t age = 0;
    for (size_t i = 0; i < list->runs.count; i++)
        if (list->runs.items[i]->state == RUN_STAGED)
            age = max_i64(age, now - list->runs.items[i]->staged_at);
    return age;
}

/* Prometheus keeps 53 bits. The figure is left out while an upgrade is still making digests. */
static void write_final_digest(struct buffer *out, struct store *store,
                               const struct run_list *runs) {
    if (run_list_lacking_digest(runs)) return;
    const uint64_t digest =
        run_list_fingerprint(runs, store_schema(store), (struct span){0, INT64_MAX});
    metric_add(out, "final_runs_digest", "Equal on nodes whose final runs in force are.",
               (int64_t)(digest >> 16));
}

static void write_store(struct buffer *out, struct store *store) {
    struct snapshot *snapshot = store_snapshot(store);
    const struct run_list *runs = snapshot->runs;
    const int64_t as_of_age = store_as_of_age(store, snapshot), now = clock_now();
    write_rows(out, store_write_counts(store));
    write_tiers(out, snapshot);
    if (as_of_age >= 0)
        metric_add(out, "as_of_age_seconds", "How far the stream is behind the clock.", as_of_age);
    metric_add(out, "retention_lag_seconds",
               "How far the time that retention goes by is behind the clock.",
               store_retention_lag(store));
    if (runs->timeline.count)
        metric_add(out, "newest_final_age_seconds", "How long ago the newest final range ended.",
                   now - runs->timeline.items[runs->timeline.count - 1].span.to);
    metric_add(out, "oldest_staged_run_age_seconds",
               "How long the oldest staged run has waited for its commit.",
               oldest_staged_age(runs, now));
    write_drift(out, runs);
    write_final_digest(out, store, runs);
    struct error ignored;
    metric_add(out, "store_failing", "1 if writing or background work is failing.",
               !store_check_health(store, &ignored));
    metric_add(out, "damaged_segments", "Segments that have been found damaged or missing.",
               (int64_t)usage_damaged(snapshot));
    metric_add(out, "lost_ranges", "Ranges of the stream that a repair has left too low.",
               (int64_t)snapshot->lost.count);
    metric_add(out, "damage_errors_total", "Requests that failed on a damaged file.",
               (int64_t)reply_damage_errors());
    snapshot_release(snapshot);
}

static bool write_kafka(struct buffer *out, struct feed *feed, struct error *err) {
    struct feed_status status;
    const bool ok = feed_status(feed, &status, err);
    metric_add(out, "kafka_lag_records", "Records of the topic that are not read yet.", status.lag);
    metric_add(out, "kafka_messages_total", "Messages read.", (int64_t)status.messages);
    metric_add(out, "kafka_tombstones_total", "Tombstones passed over.",
               (int64_t)status.tombstones);
    metric_declare(out, "kafka_state", "1 for the state that the consumer is in.");
    for (enum feed_state state = 0; state < FEED_STATES; state++)
        metric_add_labelled(out, "kafka_state", "state", feed_state_name(state),
                            state == status.state);
    uint64_t stopped[STOP_CAUSES] = {0};
    for (size_t p = 0; p < status.offsets.partitions.count; p++)
        stopped[status.offsets.partitions.items[p].stop]++;
    metric_declare(out, "kafka_stopped_partitions", "Partitions that wait for a seek.");
    for (enum stop_cause cause = NOT_STOPPED + 1; cause < STOP_CAUSES; cause++)
        metric_add_labelled(out, "kafka_stopped_partitions", "cause", stop_cause_name(cause),
                            stopped[cause]);
    offsets_free(&status.offsets);
    return ok;
}

static void write_requests(struct buffer *out, const struct api *api) {
    const struct meter *const end = api->meters + api->meter_count;
    metric_declare(out, "request_duration_seconds",
                   "From a request's last byte until its reply is ready.");
    for (const struct meter *meter = api->meters; meter < end; meter++)
        if (meter->total_ns) metric_add_latencies(out, "request_duration_seconds", meter);
    metric_declare(out, "requests_total", "Requests that were answered.");
    for (const struct meter *meter = api->meters; meter < end; meter++)
        if (meter->route) metric_add_statuses(out, "requests_total", meter);
    const struct connections_counts counts = server_counts(api->options.server);
    metric_add(out, "connections", "Open connections.", (int64_t)counts.connections);
    metric_add(out, "connections_turned_away_total",
               "Connections that were closed to keep within a limit.", (int64_t)counts.turned_away);
}

bool route_metrics(struct call *call, struct error *err) {
    struct buffer *out = &call->exchange->reply;
    struct feed *feed = call->api->options.feed;
    call->exchange->content_type = "text/plain; version=0.0.4; charset=utf-8";
    if (call->store) write_store(out, call->store);
    write_requests(out, call->api);
    return write_click_metrics(out, call->api, err) && (!feed || write_kafka(out, feed, err)) &&
           buffer_check(out, err);
}
