/* The routes that fill a run from a store's own figures: /v1/runs/{id}/carry, for a recount, and
 * /v1/runs/{id}/sync, for a copy of another node's run. */
#include "http/api/render/run_record.h"
#include "http/api/request/control.h"
#include "http/api/request/exact_json.h"
#include "http/api/request/range.h"
#include "query/dump/carry.h"

static bool read_measures(json_t *list, const struct column_defs *measures, unsigned *out,
                          struct error *err) {
    *out = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const struct text name = json_text(json_array_get(list, i));
        const int measure = column_defs_find(measures, name);
        if (measure < BUILT_IN_MEASURES)
            return error_set(err, ERR_INVALID, "measures: \"%.*s\" is not a configured measure",
                             TEXT_SHOWN(name));
        *out |= 1U << measure;
    }
    return *out || error_set(err, ERR_INVALID, "measures must be a list such as [\"impressions\"]");
}

/* The source `copy` is the rows that the run has had from another node. */
static bool carry_from(struct call *call, struct text source, unsigned measures, struct run **out,
                       struct warnings *warnings, struct error *err) {
    const struct session session = call_session(call, NULL);
    if (text_is(source, "copy"))
        return store_carry_to_run(call->store, call->id, &(struct run_feed){.measures = measures},
                                  out, err);
    const bool is_stream = text_is(source, "stream");
    if (source.data && !is_stream && !text_is(source, "best"))
        return error_set(err, ERR_INVALID, "source must be best, stream or copy");
    return carry_measures(&session, call->id, measures, is_stream ? SOURCE_STREAM : SOURCE_BEST,
                          out, warnings, err);
}

bool route_carry_run(struct call *call, struct error *err) {
    static const char *const keys[] = {"measures", "source", NULL};
    json_t *body = control_read(call, keys, err);
    struct warnings warnings = {0};
    struct text source;
    struct run *run;
    unsigned measures;
    const bool ok = body && control_text(body, "source", &source, err) &&
                    read_measures(control_get(body, "measures"),
                                  &store_schema(call->store)->measures, &measures, err) &&
                    carry_from(call, source, measures, &run, &warnings, err) &&
                    reply_with_run(call, run, &warnings, err);
    warnings_free(&warnings);
    json_decref(body);
    return ok;
}

static bool read_digest(json_t *body, struct run_history *history, struct error *err) {
    struct text digits;
    if (!control_text(body, "digest", &digits, err)) return false;
    history->has_digest = digits.size == 16;
    for (size_t i = 0; history->has_digest && i < digits.size; i++) {
        history->has_digest = hex_digit(digits.data[i]) >= 0;
        history->digest = history->digest << 4 | (uint64_t)(hex_digit(digits.data[i]) & 15);
    }
    return history->has_digest ||
           error_set(err, ERR_INVALID, "digest must be that of a run's record");
}

static bool read_moment(json_t *body, const char *key, int64_t *out, struct error *err) {
    struct text text;
    return control_text(body, key, &text, err) &&
           (!text.data || moment_parse(key, text, zone_utc(), out, err));
}

static bool read_history(json_t *body, struct run_history *history, struct error *err) {
    history->withdrawn_by_then = control_get(body, "withdrawn_by") != NULL;
    return read_digest(body, history, err) &&
           read_moment(body, "committed", &history->committed_at, err) &&
           (history->committed_at || error_set(err, ERR_INVALID, "committed is missing")) &&
           read_moment(body, history->withdrawn_by_then ? "withdrawn_by" : "withdrawn",
                       &history->withdrawn_at, err) &&
           control_switch(body, "erased", &history->is_erased, err);
}

bool route_sync_run(struct call *call, struct error *err) {
    static const char *const keys[] = {"digest",       "committed", "withdrawn",
                                       "withdrawn_by", "erased",    NULL};
    json_t *body = control_read(call, keys, err);
    struct run_history history = {0};
    struct run *run;
    const bool ok = body && read_history(body, &history, err) &&
                    store_sync_run(call->store, call->id, &history, &run, err);
    json_decref(body);
    return ok && reply_with_run(call, run, NULL, err);
}
