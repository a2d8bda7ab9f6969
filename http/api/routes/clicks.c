/* POST /v1/clicks, and the server's own recount of them. */
#include "http/api/render/run_record.h"
#include "http/api/reply.h"
#include "http/api/request/control.h"
#include "http/api/request/exact_json.h"
#include "http/api/request/row_body.h"
#include "ingest/parse/body_rows.h"

/* Tiny rows of CSV grow fifty times over as lines. Past this, a small write starts again as a load.
 */
enum { SMALL_SAVING_BYTES = 16 << 20 };

static void write_outcome(struct collection *collection, const struct warnings *warnings,
                          bool only_checked, struct exchange *exchange) {
    struct buffer *out = &exchange->reply;
    exchange->status = only_checked ? 200 : 202;
    json_open_object(out, NULL);
    json_add_number(out, "accepted", collection->saving->count);
    json_add_number(out, "rejected", collection->rejects.rejected);
    const struct text_list *ignored = &collection->recorder.ignored.texts;
    if (ignored->count) json_add_texts(out, "ignored", ignored->items, ignored->count);
    json_add_rejects(out, &collection->rejects);
    json_add_warnings(out, warnings);
    reply_rows_rejected(exchange, collection->saving->count, collection->rejects.rejected,
                        only_checked);
    json_end_line(out);
}

/* The rejects come first, so that a failure to log them doesn't make the sender repeat saved
 * clicks. */
static bool save(const struct outlet *outlet, struct collection *collection,
                 const struct warnings *warnings, struct error *err) {
    if (!collection_log_rejects(collection, err) ||
        (collection->saving->count && !outlet->save(outlet->context, collection->saving, err)))
        return false;
    collection_report(collection, warnings);
    return true;
}

static bool take_clicks(struct call *call, const struct row_body *body, bool only_checks,
                        struct error *err) {
    const struct click_parts *parts = &call->api->options.clicks;
    const struct origin origin = origin_of(call);
    struct saving saving = {0};
    struct collection collection;
    struct warnings warnings = {0};
    const unsigned epoch = collector_enter(parts->collector);
    collection_init(&collection, parts->collector, &body->rules, parts->outlet, &saving);
    collection.rejects.origin = origin.text;
    const bool is_small = call->priority == PRIORITY_WRITE;
    if (is_small) collection.most_bytes = SMALL_SAVING_BYTES;
    buffer_reserve(&saving.entries, body->text.size + body->text.size / 2);
    const bool ok = body_read(&collection.recorder, body->text, NULL, err) &&
                    collection_warn(&collection, &warnings, err) &&
                    (only_checks || save(parts->outlet, &collection, &warnings, err));
    collector_leave(parts->collector, epoch);
    if (!ok && is_small && err->code == ERR_BODY_TOO_LARGE) err->code = ERR_WOULD_BLOCK;
    if (ok) write_outcome(&collection, &warnings, only_checks, call->exchange);
    warnings_free(&warnings);
    collection_free(&collection);
    buffer_free(&saving.entries);
    return ok;
}

/* Clicks that must wait do so among the loads, and not in front of small writes. */
static bool await_turn(const struct call *call, struct error *err) {
    enum { BULK_BYTES = 64 << 10 };
    const struct click_parts *parts = &call->api->options.clicks;
    if (parts->producer) return true;
    const bool is_paced =
        call->exchange->body_size >= BULK_BYTES && pipeline_is_swamped(parts->pipeline);
    if (call->priority == PRIORITY_WRITE && (is_paced || !pipeline_has_room(parts->pipeline)))
        return error_set(err, ERR_WOULD_BLOCK, "the click log has a backlog");
    if (is_paced) pipeline_pace(parts->pipeline);
    return true;
}

bool route_add_clicks(struct call *call, struct error *err) {
    struct row_body body = {.rules = call->api->options.clicks.collector->format->rules};
    bool only_checks;
    const bool ok = parameters_parse(&body.parameters, call->exchange->query, err) &&
                    parameters_take_switch(&body.parameters, "check", &only_checks, err) &&
                    await_turn(call, err) && row_body_open(&body, call, err) &&
                    take_clicks(call, &body, only_checks, err);
    row_body_close(&body, call);
    return ok;
}

static bool read_request(json_t *body, struct recount_request *request, struct error *err) {
    struct text rules;
    if (!control_range(body, "a recount", zone_utc(), &request->range, err) ||
        !control_tolerance(body, &request->tolerance, err) ||
        !control_switch(body, "force", &request->force, err) ||
        !control_text(body, "rules", &rules, err))
        return false;
    request->rules = rules.data;
    return run_spec_check(
        &(struct run_spec){.id = TEXT("recount"), .range = request->range, .rules = rules}, err);
}

static bool write_recount(const struct call *call, const struct recount_outcome *outcome,
                          struct error *err) {
    struct buffer *out = &call->exchange->reply;
    json_open_object(out, NULL);
    write_run_members(out, store_schema(call->store), outcome->run);
    json_add_reasons(out, &outcome->reasons);
    json_add_warnings(out, &outcome->warnings);
    json_end_line(out);
    return buffer_check(out, err);
}

bool route_recount(struct call *call, struct error *err) {
    static const char *const keys[] = {"from", "to", "tolerance", "force", "rules", NULL};
    json_t *body = control_read(call, keys, err);
    struct recount_request request = {.tolerance = DEFAULT_RECOUNT_TOLERANCE};
    struct recount_outcome outcome = {0};
    const bool ok =
        body && read_request(body, &request, err) &&
        recount_archive(&call->api->engine, &call->api->options.clicks, &request, &outcome, err) &&
        write_recount(call, &outcome, err);
    recount_outcome_free(&outcome);
    json_decref(body);
    return ok;
}
