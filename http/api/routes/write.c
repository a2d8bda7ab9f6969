/* The routes that take rows, for the stream or for a run. */
#include "http/api/parameters.h"
#include "http/api/reply.h"
#include "http/api/route.h"
#include "ingest/parse/body_rows.h"
#include "ingest/read/body.h"
#include "ingest/totals/shaped.h"
#include "ingest/totals/total.h"
#include "storage/base/time/clock.h"

#include <stdio.h>
#include <stdlib.h>

enum { SMALL_BODY_BYTES = 8 << 20, MOST_HOURS_IN_BODY = 50000 };

/* One request's rows, and how to take them. */
struct write_options {
    const struct run_spec *run; /* NULL for the stream */
    struct input_rules rules;
    bool only_checks;
    bool is_copy;                 /* see struct batch */
    struct parameters parameters; /* which the rules point into */
    struct text_list ignored;
};

static void write_rejects(struct batch *batch, struct buffer *out) {
    batch_sort_rejects(batch);
    json_open_array(out, "errors");
    for (size_t i = 0; i < min_u64(batch->rejects.count, MOST_LISTED_REJECTS); i++) {
        const struct reject *reject = &batch->rejects.items[i];
        json_open_object(out, NULL);
        json_add_number(out, "line", reject->source.line);
        json_add_text(out, "code", text_of(reject_code_name(reject->code)));
        json_add_text(out, "message", text_of(reject->message ? reject->message : ""));
        json_close_object(out);
    }
    json_close_array(out);
}

/* A recount takes these off the totals that it expects. */
static void write_erased(const struct batch *batch, struct buffer *out) {
    if (!batch->rejected_by_code[REJECT_ERASED]) return;
    json_open_object(out, "erased");
    json_add_number(out, "rows", batch->rejected_by_code[REJECT_ERASED]);
    json_add_sums(out, "totals", batch->schema, batch->erased);
    json_close_object(out);
}

static void write_outcome(const struct recorder *recorder, bool only_checked,
                          struct exchange *exchange) {
    struct batch *batch = recorder->batch;
    struct buffer *out = &exchange->reply;
    json_open_object(out, NULL);
    json_add_number(out, "accepted", batch->accepted);
    json_add_number(out, "raised", batch->raised);
    json_add_number(out, "rejected", batch->rejected);
    json_add_texts(out, "ignored", recorder->ignored.texts.items, recorder->ignored.texts.count);
    write_rejects(batch, out);
    write_erased(batch, out);
    if (batch->rejected) {
        char message[128];
        snprintf(message, sizeof message, "%zu of %zu rows %s", batch->rejected,
                 batch->accepted + batch->rejected,
                 only_checked ? "would be rejected" : "were rejected; the others are stored");
        json_add_error(out, "rows_rejected", message);
        exchange->status = 422;
    }
    json_end_line(out);
}

static bool read_ignored(struct write_options *options, struct text names, struct error *err) {
    while (names.data)
        if (!list_push(&options->ignored, text_split(&names, ','), err)) return false;
    options->rules.ignored = options->ignored;
    return true;
}

static bool take_switch(struct parameters *parameters, const char *name, bool *out,
                        struct error *err) {
    const struct text value = parameters_take(parameters, name);
    *out = value.data && text_is(value, "true");
    return !value.data || *out || text_is(value, "false") ||
           error_set(err, ERR_INVALID, "%s must be true or false", name);
}

/* A store's own rows have the standard names, whatever the config maps or ignores. */
static bool read_run_parameters(struct write_options *options, struct error *err) {
    const struct run_spec *run = options->run;
    if (!take_switch(&options->parameters, "copy", &options->is_copy, err)) return false;
    if (options->is_copy && run->kind != RUN_FINAL)
        return error_set(err, ERR_INVALID, "copy is only for a final run");
    if (options->is_copy) options->rules.renaming_count = options->rules.ignored.count = 0;
    return !run->zone.size || zone_find(run->zone, &options->rules.times.zone, err);
}

static bool read_parameters(struct write_options *options, struct text query, struct error *err) {
    struct parameters *parameters = &options->parameters;
    if (!parameters_parse(parameters, query, err)) return false;
    struct time_style *times = &options->rules.times;
    const struct text zone = parameters_take(parameters, "input_tz"),
                      dates = parameters_take(parameters, "date_order"),
                      ignore = parameters_take(parameters, "ignore");
    if (options->run ? !read_run_parameters(options, err)
                     : !take_switch(parameters, "check", &options->only_checks, err))
        return false;
    return (!zone.data || zone_find(zone, &times->zone, err) || error_wrap(err, "input_tz")) &&
           (!dates.data || date_order_parse(dates, &times->date_order, err) ||
            error_wrap(err, "date_order")) &&
           (!ignore.data || read_ignored(options, ignore, err)) &&
           parameters_check_taken(parameters, "a write takes input_tz, date_order and ignore", err);
}

/* Each hour becomes a file, so such a body would keep the flush busy for very long. */
static bool check_not_scattered(const struct batch *batch, struct error *err) {
    size_t hours;
    return batch_count_partitions(batch, &hours, err) &&
           (hours <= MOST_HOURS_IN_BODY ||
            error_set(err, ERR_BODY_TOO_LARGE,
                      "the body has rows in %zu different hours, and the limit is %d; send it in "
                      "parts, as clickroll load does",
                      hours, MOST_HOURS_IN_BODY));
}

static bool store_batch(struct call *call, const struct write_options *options, struct batch *batch,
                        struct error *err) {
    if (options->run) return store_add_to_run(call->store, options->run, batch, err);
    if (!check_not_scattered(batch, err)) return false;
    if (options->only_checks) return store_check(call->store, batch, err);
    return (call->priority != PRIORITY_WRITE || store_check_room(call->store, batch, err)) &&
           store_write(call->store, batch, err);
}

/* A body as plain UTF-8. */
struct open_body {
    struct text text;
    struct buffer room;
    size_t weight; /* its share of the loads' budget */
};

static void close_body(const struct call *call, struct open_body *body) {
    buffer_free(&body->room);
    if (body->weight) semaphore_leave(&call->api->bodies, body->weight);
}

/* Loads share a budget of memory, and each unpacks to no more than its share. That starts as the
 * size that the body states, so that several gzipped loads fit at once (bench: throughput). A body
 * that outgrows its share gives it back, and waits for a larger one. */
static bool open_load(const struct call *call, struct text sent, struct open_body *body,
                      struct error *err) {
    const size_t limit = call->api->options.body_bytes;
    for (size_t weight = max_u64(body_likely_size(sent), 1);; weight *= 4) {
        *body = (struct open_body){.text = sent, .weight = min_u64(weight, limit)};
        semaphore_enter(&call->api->bodies, body->weight);
        if (body_unpack(&body->text, body->weight, &body->room, err)) return true;
        if (err->code != ERR_BODY_TOO_LARGE || weight >= limit) return false;
        close_body(call, body);
    }
}

/* Small writes and a run's rows must not wait behind loads, and are bounded by their few threads
 * instead. A body that proves too large for a small write is started again as a load. The caller
 * calls close_body even after a failure. */
static bool open_body(const struct call *call, struct text sent, struct open_body *body,
                      struct error *err) {
    if (call->priority == PRIORITY_LOAD) return open_load(call, sent, body, err);
    const size_t limit = call->api->options.body_bytes;
    *body = (struct open_body){.text = sent};
    if (call->priority != PRIORITY_WRITE || limit <= SMALL_BODY_BYTES)
        return body_unpack(&body->text, limit, &body->room, err);
    if (body_likely_size(sent) <= SMALL_BODY_BYTES) {
        if (body_unpack(&body->text, SMALL_BODY_BYTES, &body->room, err)) return true;
        if (err->code != ERR_BODY_TOO_LARGE) return false;
    }
    return error_set(err, ERR_WOULD_BLOCK, "a large body");
}

static bool take_rows(struct call *call, struct text body, const struct write_options *options,
                      struct error *err) {
    struct batch batch;
    struct recorder recorder;
    char origin[128];
    snprintf(origin, sizeof origin, "POST %.*s", (int)min_u64(call->exchange->path.size, 100),
             call->exchange->path.data);
    batch_init(&batch, options->rules.schema, options->run ? run_tier(options->run) : TIER_MINUTE);
    batch.is_copy = options->is_copy;
    batch.origin = origin;
    recorder_init(&recorder, &options->rules, &batch, clock_now(), total_read);
    recorder.shaped_handler = totals_read_shaped;
    recorder.run = options->run;
    const bool ok = body_read(&recorder, body, call->api->options.pool, err) &&
                    store_batch(call, options, &batch, err);
    if (ok && !options->only_checks) recorder_log_ignored(&recorder);
    if (ok) write_outcome(&recorder, options->only_checks, call->exchange);
    recorder_free(&recorder);
    batch_free(&batch);
    return ok;
}

static bool take_body(struct call *call, const struct run_spec *run, struct error *err) {
    struct write_options options = {.run = run, .rules = *call->api->options.rules};
    options.rules.strict |= run != NULL;
    struct text sent;
    struct open_body body = {0};
    const bool ok = read_parameters(&options, call->exchange->query, err) &&
                    exchange_body(call->exchange, &sent, err) &&
                    open_body(call, sent, &body, err) && take_rows(call, body.text, &options, err);
    close_body(call, &body);
    parameters_free(&options.parameters);
    free(options.ignored.items);
    return ok;
}

bool route_totals(struct call *call, struct error *err) { return take_body(call, NULL, err); }

bool route_run_totals(struct call *call, struct error *err) {
    struct run *run;
    if (!store_find_run(call->store, call->id, &run, err)) return false;
    const bool ok = run_check_staged(run, err) && take_body(call, &run->spec, err);
    run_release(run);
    return ok;
}
