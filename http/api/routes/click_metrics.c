/* The part of GET /metrics that is about raw clicks. */
#include "http/api/render/prometheus.h"
#include "http/api/route.h"

static void write_collector(struct buffer *out, const struct click_counts *counts) {
    metric_add(out, "clicks_accepted_total", "Clicks that were saved, from any source.",
               (int64_t)counts->accepted);
    metric_declare(out, "clicks_rejected_total", "Clicks that were rejected.");
    for (enum reject_code code = 0; code < REJECT_CODES; code++)
        metric_add_labelled(out, "clicks_rejected_total", "code", reject_code_name(code),
                            counts->rejected[code]);
    static const enum warning_code warned[] = {WARN_EVENTS, WARN_UNREADABLE_SHOWN,
                                               WARN_SLOW_PATTERN, WARN_INVALID_AMOUNTS,
                                               WARN_BELOW_FLOOR};
    metric_declare(out, "click_warnings_total", "Batches of clicks that called for a warning.");
    for (size_t i = 0; i < COUNT_OF(warned); i++)
        metric_add_labelled(out, "click_warnings_total", "code", warning_code_name(warned[i]),
                            counts->warnings[warned[i]]);
}

static void write_redirects(struct buffer *out, const struct redirector *redirector) {
    metric_declare(out, "redirects_total", "Requests for a link.");
    for (enum redirect_outcome outcome = 0; outcome < REDIRECT_OUTCOMES; outcome++)
        metric_add_labelled(out, "redirects_total", "outcome", redirect_outcome_name(outcome),
                            redirector->outcomes[outcome]);
    metric_declare(out, "redirect_duration_seconds",
                   "From the request for a link until its click is saved.");
    metric_add_latencies(out, "redirect_duration_seconds", &redirector->meter);
}

static void write_producer(struct buffer *out, struct producer *producer) {
    const struct producer_status status = producer_status(producer);
    metric_add(out, "spool_bytes", "Bytes of the spool that the topic doesn't have yet.",
               (int64_t)status.spool_bytes);
    metric_add(out, "clicks_spooled_total", "Clicks that were saved in the spool.",
               (int64_t)status.spooled);
    metric_add(out, "spool_failing",
               "1 if the spool can't be read, or the topic refuses its clicks.",
               status.trouble.code != ERR_NONE);
}

static void write_counted(struct buffer *out, const struct click_counts *counts) {
    metric_add(out, "clicks_valid_total", "Clicks that the counter found valid.",
               (int64_t)counts->valid);
    metric_declare(
        out, "clicks_invalid_total",
        "Clicks that the counter found invalid. A sender's own reason counts as sender.");
    for (enum reason reason = 0; reason < REASONS; reason++)
        metric_add_labelled(out, "clicks_invalid_total", "reason", reason_name(reason).data,
                            counts->invalid[reason]);
    metric_add(out, "clicks_repeated_total",
               "Clicks that were not counted, since their id had been.", (int64_t)counts->repeats);
    metric_add(out, "clicks_other_owner_total", "Clicks that named another owner than their ad's.",
               (int64_t)counts->other_owners);
    metric_add(out, "clicks_below_floor_total",
               "Clicks that wait for a recount, since their minute is dropped.",
               (int64_t)counts->below_floor);
}

static void write_pipeline(struct buffer *out, struct pipeline *pipeline) {
    const struct pipeline_status status = pipeline_status(pipeline);
    metric_add(out, "click_log_bytes", "Bytes of the click log.", (int64_t)status.log_bytes);
    metric_add(out, "counting_backlog_bytes", "Bytes of the click log that are not counted yet.",
               (int64_t)status.counter.backlog_bytes);
    metric_add(out, "counting_lag_seconds", "How long the next click to be counted has waited.",
               status.counter.lag_seconds);
    metric_add(out, "archiver_lag_seconds",
               "How long the archiver has had a closed file of the log to work on.",
               status.archive.lag_seconds);
    metric_add(out, "dedup_ids", "Ids that the counter remembers.", (int64_t)status.counter.ids);
    metric_add(out, "dedup_covered_seconds", "For how long an id is remembered.",
               status.counter.covered_seconds);
    metric_add(out, "dedup_wanted_seconds",
               "For how long the config asks that an id be remembered.",
               status.counter.wanted_seconds);
    metric_add(out, "clicks_failing",
               "1 if counting, archiving or the archive's upkeep is failing.",
               status.trouble.code != ERR_NONE);
}

static bool write_topics(struct buffer *out, const struct click_parts *parts, struct error *err) {
    int64_t lag = 0;
    uint64_t in_state[FEED_STATES] = {0};
    bool ok = true;
    for (size_t i = 0; i < parts->topic_count; i++) {
        struct feed_status status;
        ok &= feed_status(parts->topics[i], &status, err);
        lag += status.lag;
        in_state[status.state]++;
        offsets_free(&status.offsets);
    }
    metric_add(out, "click_topic_lag_records",
               "Records of the topics of clicks that are not read yet.", lag);
    metric_declare(out, "click_topics", "Topics of clicks, by the state of their consumer.");
    for (enum feed_state state = 0; state < FEED_STATES; state++)
        metric_add_labelled(out, "click_topics", "state", feed_state_name(state), in_state[state]);
    return ok;
}

bool write_click_metrics(struct buffer *out, const struct api *api, struct error *err) {
    const struct click_parts *parts = &api->options.clicks;
    write_collector(out, &parts->collector->counts);
    if (api->redirector.keys) write_redirects(out, &api->redirector);
    if (parts->producer) write_producer(out, parts->producer);
    if (!parts->pipeline) return true;
    write_counted(out, &parts->collector->counts);
    write_pipeline(out, parts->pipeline);
    if (api->finalizer.after_seconds)
        metric_add(out, "unfinalized_dates",
                   "Days that were due to be made final, and could not be.",
                   (int64_t)api->finalizer.failing_days);
    return !parts->topic_count || write_topics(out, parts, err);
}
