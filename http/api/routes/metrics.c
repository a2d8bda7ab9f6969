/* GET /metrics, in Prometheus's text format. It needs no token, so it names no id. */
#include "http/api/reply.h"
#include "http/api/route.h"
#include "storage/base/time/clock.h"
#include "storage/snapshot/run_digest.h"
#include "storage/snapshot/usage.h"

#include <inttypes.h>

static void declare(struct buffer *out, const char *name, const char *help) {
    const char *last_word = strrchr(name, '_');
    const bool counts = last_word && strcmp(last_word, "_total") == 0;
    const char *type = counts ? "counter" : strstr(name, "duration") ? "histogram" : "gauge";
    buffer_printf(out, "# HELP clickroll_%s %s\n# TYPE clickroll_%s %s\n", name, help, name, type);
}

static void add_plain(struct buffer *out, const char *name, const char *help, int64_t value) {
    declare(out, name, help);
    buffer_printf(out, "clickroll_%s %" PRId64 "\n", name, value);
}

static void add_labelled(struct buffer *out, const char *name, const char *label, const char *text,
                         uint64_t value) {
    buffer_printf(out, "clickroll_%s{%s=\"%s\"} %" PRIu64 "\n", name, label, text, value);
}

static void write_rows(struct buffer *out, const struct write_counts *write_counts) {
    add_plain(out, "rows_accepted_total", "Rows of the stream that were accepted.",
              (int64_t)write_counts->accepted);
    add_plain(out, "rows_raised_total", "Keys whose total rose.", (int64_t)write_counts->raised);
    declare(out, "rows_rejected_total", "Rows of the stream that were rejected.");
    for (enum reject_code code = 0; code < REJECT_CODES; code++)
        add_labelled(out, "rows_rejected_total", "code", reject_code_name(code),
                     write_counts->rejected[code]);
}

static void write_tiers(struct buffer *out, const struct snapshot *snapshot) {
    struct usage usages[USAGE_KINDS];
    usage_measure(snapshot, usages);
    declare(out, "tier_bytes", "Bytes of segments.");
    for (unsigned kind = 0; kind < USAGE_KINDS; kind++)
        add_labelled(out, "tier_bytes", "tier", usage_name(kind), usages[kind].bytes);
    declare(out, "tier_segments", "Segments.");
    for (unsigned kind = 0; kind < USAGE_KINDS; kind++)
        add_labelled(out, "tier_segments", "tier", usage_name(kind), usages[kind].segments);
    add_plain(out, "merge_backlog_segments",
              "Segments of the stream beyond one for each partition.",
              (int64_t)usage_backlog(snapshot));
    add_plain(out, "unflushed_rows", "Rows that are only in memory and in the log.",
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
    declare(out, "run_drift_ratio",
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
    add_plain(out, "final_runs_digest", "Equal on nodes whose final runs in force are.",
              (int64_t)(digest >> 16));
}

static void write_store(struct buffer *out, struct store *store) {
    struct snapshot *snapshot = store_snapshot(store);
    const struct run_list *runs = snapshot->runs;
    const int64_t as_of_age = store_as_of_age(store, snapshot), now = clock_now();
    write_rows(out, store_write_counts(store));
    write_tiers(out, snapshot);
    if (as_of_age >= 0)
        add_plain(out, "as_of_age_seconds", "How far the stream is behind the clock.", as_of_age);
    add_plain(out, "retention_lag_seconds",
              "How far the time that retention goes by is behind the clock.",
              store_retention_lag(store));
    if (runs->timeline.count)
        add_plain(out, "newest_final_age_seconds", "How long ago the newest final range ended.",
                  now - runs->timeline.items[runs->timeline.count - 1].span.to);
    add_plain(out, "oldest_staged_run_age_seconds",
              "How long the oldest staged run has waited for its commit.",
              oldest_staged_age(runs, now));
    write_drift(out, runs);
    write_final_digest(out, store, runs);
    struct error ignored;
    add_plain(out, "store_failing", "1 if writing or background work is failing.",
              !store_check_health(store, &ignored));
    add_plain(out, "damaged_segments", "Segments that have been found damaged or missing.",
              (int64_t)usage_damaged(snapshot));
    add_plain(out, "lost_ranges", "Ranges of the stream that a repair has left too low.",
              (int64_t)snapshot->lost.count);
    add_plain(out, "damage_errors_total", "Requests that failed on a damaged file.",
              (int64_t)reply_damage_errors());
    snapshot_release(snapshot);
}

static bool write_kafka(struct buffer *out, struct feed *feed, struct error *err) {
    struct feed_status status;
    const bool ok = feed_status(feed, &status, err);
    add_plain(out, "kafka_lag_records", "Records of the topic that are not read yet.", status.lag);
    add_plain(out, "kafka_messages_total", "Messages read.", (int64_t)status.messages);
    add_plain(out, "kafka_tombstones_total", "Tombstones passed over.", (int64_t)status.tombstones);
    declare(out, "kafka_state", "1 for the state that the consumer is in.");
    for (enum feed_state state = 0; state < FEED_STATES; state++)
        add_labelled(out, "kafka_state", "state", feed_state_name(state), state == status.state);
    uint64_t stopped[STOP_CAUSES] = {0};
    for (size_t p = 0; p < status.offsets.partitions.count; p++)
        stopped[status.offsets.partitions.items[p].stop]++;
    declare(out, "kafka_stopped_partitions", "Partitions that wait for a seek.");
    for (enum stop_cause cause = NOT_STOPPED + 1; cause < STOP_CAUSES; cause++)
        add_labelled(out, "kafka_stopped_partitions", "cause", stop_cause_name(cause),
                     stopped[cause]);
    offsets_free(&status.offsets);
    return ok;
}

static void begin_sample(struct buffer *out, const char *name, const struct meter *meter) {
    buffer_printf(out, "clickroll_%s{method=\"%s\",route=\"%s\"", name, meter->method,
                  meter->route);
}

static void write_latencies(struct buffer *out, const struct meter *meter) {
    uint64_t count = 0;
    for (unsigned step = 0; step <= LATENCY_STEPS; step++) {
        begin_sample(out, "request_duration_seconds_bucket", meter);
        if (step < LATENCY_STEPS)
            buffer_printf(out, ",le=\"%g\"", (double)latency_step_us(step) / 1e6);
        else
            buffer_add_string(out, ",le=\"+Inf\"");
        buffer_printf(out, "} %" PRIu64 "\n", count += meter->by_latency[step]);
    }
    begin_sample(out, "request_duration_seconds_sum", meter);
    buffer_printf(out, "} %.6f\n", (double)meter->total_ns / 1e9);
    begin_sample(out, "request_duration_seconds_count", meter);
    buffer_printf(out, "} %" PRIu64 "\n", count);
}

static void write_requests(struct buffer *out, const struct api *api) {
    const struct meter *const end = api->meters + api->meter_count;
    declare(out, "request_duration_seconds",
            "From a request's last byte until its reply is ready.");
    for (const struct meter *meter = api->meters; meter < end; meter++)
        if (meter->total_ns) write_latencies(out, meter);
    declare(out, "requests_total", "Requests that were answered.");
    for (const struct meter *meter = api->meters; meter < end; meter++) {
        for (unsigned digit = 2; digit < STATUS_CLASSES; digit++) {
            if (digit == 3) continue;
            begin_sample(out, "requests_total", meter);
            buffer_printf(out, ",status=\"%uxx\"} %" PRIu64 "\n", digit, meter->by_status[digit]);
        }
    }
    const struct connections_counts counts = server_counts(api->options.server);
    add_plain(out, "connections", "Open connections.", (int64_t)counts.connections);
    add_plain(out, "connections_turned_away_total",
              "Connections that were closed to keep within a limit.", (int64_t)counts.turned_away);
}

bool route_metrics(struct call *call, struct error *err) {
    struct buffer *out = &call->exchange->reply;
    struct feed *feed = call->api->options.feed;
    call->exchange->content_type = "text/plain; version=0.0.4; charset=utf-8";
    write_store(out, call->store);
    write_requests(out, call->api);
    return (!feed || write_kafka(out, feed, err)) && buffer_check(out, err);
}
