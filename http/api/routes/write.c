/* The routes that take rows, for the stream or for a run. */
#include "http/api/reply.h"
#include "http/api/request/row_body.h"
#include "ingest/parse/body_rows.h"
#include "ingest/totals/doubts.h"
#include "ingest/totals/total.h"
#include "storage/base/time/clock.h"

enum { MOST_HOURS_IN_BODY = 50000 };

/* One request's rows, and how to take them. */
struct write_options {
    const struct run_spec *run; /* NULL for the stream */
    struct row_body body;
    bool only_checks;
    bool is_copy; /* see struct batch */
};

/* A recount takes these off the totals that it expects. */
static void write_erased(const struct batch *batch, struct buffer *out) {
    if (!batch->rejected_by_code[REJECT_ERASED]) return;
    json_open_object(out, "erased");
    json_add_number(out, "rows", batch->rejected_by_code[REJECT_ERASED]);
    json_add_sums(out, "totals", batch->schema, batch->erased);
    json_close_object(out);
}

static void write_outcome(const struct recorder *recorder, const struct warnings *warnings,
                          bool only_checked, struct exchange *exchange) {
    struct batch *batch = recorder->batch;
    struct buffer *out = &exchange->reply;
    json_open_object(out, NULL);
    json_add_outcome(out, recorder);
    write_erased(batch, out);
    json_add_warnings(out, warnings);
    reply_rows_rejected(exchange, batch->accepted, batch->rejected, only_checked);
    json_end_line(out);
}

/* A store's own rows have the standard names, whatever the config maps or ignores. */
static bool read_run_parameters(struct write_options *options, struct error *err) {
    const struct run_spec *run = options->run;
    if (!parameters_take_switch(&options->body.parameters, "copy", &options->is_copy, err))
        return false;
    if (options->is_copy && run->kind != RUN_FINAL)
        return error_set(err, ERR_INVALID, "copy is only for a final run");
    if (options->is_copy) options->body.rules = input_rules_standard(options->body.rules);
    return !run->zone.size || zone_find(run->zone, &options->body.rules.times.zone, err);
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

static bool take_rows(struct call *call, const struct write_options *options, struct error *err) {
    struct batch batch;
    struct recorder recorder;
    batch_init(&batch, options->body.rules.schema,
               options->run ? run_tier(options->run) : TIER_MINUTE);
    batch.is_copy = options->is_copy;
    const struct origin origin = origin_of(call);
    batch.origin = origin.text;
    struct warnings warnings = {0};
    total_recorder_init(&recorder, &options->body.rules, &batch, clock_now());
    recorder.run = options->run;
    const bool ok = body_read(&recorder, options->body.text, call->api->options.pool, err) &&
                    doubts_warn(&recorder, &warnings, err) &&
                    store_batch(call, options, &batch, err);
    if (ok && !options->only_checks) {
        recorder_log_ignored(&recorder);
        doubts_report(&warnings);
    }
    if (ok) write_outcome(&recorder, &warnings, options->only_checks, call->exchange);
    warnings_free(&warnings);
    recorder_free(&recorder);
    batch_free(&batch);
    return ok;
}

static bool take_body(struct call *call, const struct run_spec *run, struct error *err) {
    struct write_options options = {.run = run, .body.rules = *call->api->options.rules};
    struct parameters *parameters = &options.body.parameters;
    options.body.rules.strict |= run != NULL;
    const bool ok =
        parameters_parse(parameters, call->exchange->query, err) &&
        (run ? read_run_parameters(&options, err)
             : parameters_take_switch(parameters, "check", &options.only_checks, err)) &&
        row_body_open(&options.body, call, err) && take_rows(call, &options, err);
    row_body_close(&options.body, call);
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
