/* What operators see of the clicks in /v1/status and /v1/schema. */
#include "http/api/reply.h"
#include "http/api/route.h"

static void add_string(struct buffer *out, const char *name, const char *value) {
    if (value) json_add_text(out, name, text_of(value));
}

void write_counting_settings(struct buffer *out, const struct api *api) {
    const struct rule_settings *rules = api->options.fraud_rules;
    json_open_object(out, "rules");
    json_add_text(out, "verdicts", rules->verdicts ? text_of(rules->verdicts) : (struct text){0});
    add_string(out, "dimension", rules->dimension);

    add_string(out, "version", rules->version);
    if (rules->min_delay_ms) json_add_number(out, "min_delay_ms", rules->min_delay_ms);
    add_string(out, "agents", rules->agents);
    add_string(out, "networks", rules->networks);
    if (rules->per_minute) json_add_number(out, "per_minute", rules->per_minute);
    json_close_object(out);
    json_key(out, "events");
    buffer_add_string(out, api->options.event_settings);
}

static void add_trouble(struct buffer *out, const struct error *trouble) {
    json_add_text(out, "message", trouble->code ? text_of(trouble->message) : (struct text){0});
}

static void write_pipeline(struct buffer *out, struct pipeline *pipeline) {
    const struct pipeline_status status = pipeline_status(pipeline);
    add_trouble(out, &status.trouble);
    json_add_number(out, "log_bytes", status.log_bytes);
    json_open_object(out, "counter");
    json_add_number(out, "backlog_bytes", status.counter.backlog_bytes);
    json_add_number(out, "lag_seconds", (uint64_t)status.counter.lag_seconds);
    json_add_number(out, "ids", status.counter.ids);
    json_add_number(out, "dedup_seconds", (uint64_t)status.counter.covered_seconds);
    json_close_object(out);
    json_open_object(out, "archive");
    json_add_text(out, "path", text_of(pipeline_archive(pipeline)->root.path.text));
    json_add_number(out, "lag_seconds", (uint64_t)status.archive.lag_seconds);
    json_close_object(out);
}

static void write_spool(struct buffer *out, struct producer *producer) {
    if (!producer) {
        json_add_null(out, "spool");
        return;
    }
    const struct producer_status status = producer_status(producer);
    json_open_object(out, "spool");
    json_add_number(out, "bytes", status.spool_bytes);
    add_trouble(out, &status.trouble);
    json_close_object(out);
}

bool write_click_status(struct buffer *out, const struct api *api, struct error *err) {
    const struct click_parts *parts = &api->options.clicks;
    bool ok = true;
    json_open_object(out, "clicks");
    write_pipeline(out, parts->pipeline);
    write_spool(out, parts->producer);
    json_open_array(out, "topics");
    for (size_t i = 0; ok && i < parts->topic_count; i++)
        ok = write_kafka_status(out, parts->topics[i], err);
    json_close_array(out);
    json_close_object(out);
    return ok;
}
