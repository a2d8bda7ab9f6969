/* The routes for operators. */
#include "http/api/reply.h"
#include "http/api/request/control.h"
#include "http/api/route.h"
#include "storage/base/log.h"
#include "storage/snapshot/usage.h"

/* The server answers only once the store is open, so alive and ready are the same. */
bool route_health(struct call *call, struct error *err) {
    buffer_add_string(&call->exchange->reply, "{\"status\":\"ok\"}\n");
    return buffer_check(&call->exchange->reply, err);
}

static void write_usage(struct buffer *out, const char *name, struct usage usage) {
    json_open_object(out, name);
    json_add_number(out, "segments", usage.segments);
    json_add_number(out, "rows", usage.rows);
    json_add_number(out, "bytes", usage.bytes);
    json_close_object(out);
}

static void write_tiers(struct buffer *out, const struct snapshot *snapshot) {
    json_open_object(out, "tiers");
    struct usage usages[USAGE_KINDS];
    usage_measure(snapshot, usages);
    for (unsigned kind = 0; kind < USAGE_KINDS; kind++)
        write_usage(out, usage_name(kind), usages[kind]);
    json_close_object(out);
}

static void write_job(void *context, const struct job *job) {
    struct buffer *out = context;
    json_open_object(out, NULL);
    json_add_text(out, "name", text_of(job->name));
    json_add_instant(out, "started", zone_utc(), job->began);
    json_add_text(out, "stage", text_of(job->progress.stage));
    json_add_number(out, "done", job->progress.done);
    json_add_number(out, "total", job->progress.total);
    json_close_object(out);
}

static void write_jobs(struct buffer *out, struct store *store) {
    json_open_array(out, "jobs");
    store_each_job(store, write_job, out);
    json_close_array(out);
}

static void write_staged_runs(struct buffer *out, const struct run_list *list) {
    json_open_array(out, "staged_runs");
    for (size_t i = 0; i < list->runs.count; i++) {
        const struct run *run = list->runs.items[i];
        if (run->state != RUN_STAGED) continue;
        json_open_object(out, NULL);
        json_add_text(out, "id", run->spec.id);
        json_add_instant(out, "staged", zone_utc(), run->staged_at);
        json_close_object(out);
    }
    json_close_array(out);
}

static void write_catalog(struct buffer *out, const struct catalog *catalog) {
    const uint32_t erased_ads = catalog_erased_count(catalog, ID_AD);
    json_add_number(out, "ads", catalog_count(catalog, ID_AD) - 1 - erased_ads);
    json_open_object(out, "erased");
    json_add_number(out, "accounts", catalog_erased_count(catalog, ID_ACCOUNT));
    json_add_number(out, "ads", erased_ads);
    json_close_object(out);
}

static bool write_status(struct call *call, const struct warnings *warnings, struct error *err) {
    struct store *store = call->store;
    struct buffer *out = &call->exchange->reply;
    struct snapshot *snapshot = store_snapshot(store);
    json_open_object(out, NULL);
    json_add_text(out, "version", TEXT(CLICKROLL_VERSION));
    json_add_text(out, "isa", text_of(kernels->isa));
    json_add_moment(out, "asOf", zone_utc(), store_as_of(store, snapshot));
    write_catalog(out, store_catalog(store));
    json_add_schema(out, store_schema(store));
    json_key(out, "input");
    buffer_add_string(out, call->api->options.input_settings);
    write_counting_settings(out, call->api);
    write_tiers(out, snapshot);
    json_open_object(out, "floors");
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        json_add_moment(out, tier_name(tier), zone_utc(), snapshot->floors[tier]);
    json_close_object(out);
    write_lost_ranges(out, snapshot);
    write_jobs(out, store);
    write_staged_runs(out, snapshot->runs);
    json_key(out, "kafka");
    snapshot_release(snapshot);
    const bool ok = write_kafka_status(out, call->api->options.feed, err) &&
                    write_click_status(out, call->api, err);
    json_add_warnings(out, warnings);
    json_end_line(out);
    return ok && buffer_check(out, err);
}

bool route_status(struct call *call, struct error *err) {
    return write_status(call, &(struct warnings){0}, err);
}

static bool catch_up_clicks(struct api *api, struct warnings *warnings, struct error *err) {
    struct error behind;
    return click_parts_catch_up(&api->options.clicks, &behind, err) &&
           (!behind.code ||
            warnings_add(warnings, WARN_BACKLOG, err,
                         "some clicks are not counted or archived yet: %s", behind.message)) &&
           finalizer_catch_up(&api->finalizer, warnings, err) &&
           pipeline_keep_up(api->options.clicks.pipeline, err);
}

/* Trouble with the clicks is reported, but doesn't keep the store from being compacted. */
bool route_compact(struct call *call, struct error *err) {
    struct warnings warnings = {0};
    struct error later;
    const bool is_caught_up = catch_up_clicks(call->api, &warnings, err);
    const bool ok = store_compact(call->store, is_caught_up ? err : &later) && is_caught_up &&
                    write_status(call, &warnings, err);
    warnings_free(&warnings);
    return ok;
}

bool route_accept_clock(struct call *call, struct error *err) {
    return store_accept_clock(call->store, err) && route_status(call, err);
}

bool route_backup(struct call *call, struct error *err) {
    static const char *const keys[] = {"name", NULL};
    const char *parent = call->api->options.backup_directory;
    struct buffer *out = &call->exchange->reply;
    json_t *body = control_read(call, keys, err);
    struct text name;
    uint64_t bytes;
    const bool ok =
        body && control_text(body, "name", &name, err) &&
        (name.data || error_set(err, ERR_INVALID, "a backup needs a name")) &&
        (parent || error_set(err, ERR_CONFLICT, "the server's config has no backup_dir")) &&
        pipeline_back_up(call->api->options.clicks.pipeline, parent, name, &bytes, err);
    if (ok) {
        const struct path path = path_format("%s/%.*s", parent, TEXT_SHOWN(name));
        log_event(LOG_INFO, "made the backup %s", path.text);
        json_open_object(out, NULL);
        json_add_text(out, "name", name);
        json_add_text(out, "path", text_of(path.text));
        json_add_number(out, "bytes", bytes);
        json_end_line(out);
    }
    json_decref(body);
    return ok && buffer_check(out, err);
}
