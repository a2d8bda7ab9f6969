/* POST /v1/profiles */
#include "http/api/reply.h"
#include "http/api/request/row_body.h"
#include "ingest/parse/body_rows.h"
#include "ingest/profiles/profile.h"
#include "storage/base/text/suggest.h"
#include "storage/base/time/clock.h"

static bool gives_budget(const struct batch *batch) {
    for (size_t i = 0; i < batch->profiles.count; i++)
        if (batch->profiles.items[i].given.present >> FIRST_BUDGET_FIELD) return true;
    return false;
}

/* Without its budget a campaign has no cap, and without its id a row describes its parent. */
static bool warn_if_misspelt(struct text name, struct warnings *warnings, struct error *err) {
    struct suggestion suggestion = {.typed = name};
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        suggestion_consider(&suggestion, id_kind_name(kind));
    for (enum profile_field field = 0; field < PROFILE_FIELDS; field++)
        suggestion_consider(&suggestion, profile_field_name(field));
    return !suggestion.best || warnings_add(warnings, WARN_MISSPELT_FIELD, err,
                                            "the rows were read without their field \"%.*s\"; %s",
                                            TEXT_SHOWN(name), suggestion_hint(&suggestion, ""));
}

static bool list_warnings(const struct call *call, const struct recorder *recorder,
                          struct warnings *warnings, struct error *err) {
    const struct batch *batch = recorder->batch;
    for (size_t i = 0; i < recorder->ignored.texts.count; i++)
        if (!warn_if_misspelt(recorder->ignored.texts.items[i], warnings, err)) return false;
    if (batch->renaming_lines[0] &&
        !warnings_add(warnings, WARN_COLLISION, err,
                      "lines %u and %u give one profile different names, and the last is kept. A "
                      "row describes the narrowest id that it names; see that its campaign or its "
                      "ad is there",
                      batch->renaming_lines[0], batch->renaming_lines[1]))
        return false;
    if (batch->ads_with_no_campaign && !batch->is_copy &&
        !warnings_add(warnings, WARN_NO_CAMPAIGN, err,
                      "new ads whose profile names no campaign: %zu. Such an ad's owner has none, "
                      "so totals that name one are rejected, and no budget counts its spend. "
                      "PUT /v1/ads/{id}/owner gives it one",
                      batch->ads_with_no_campaign))
        return false;
    return call->api->options.budget_measure >= 0 || !gives_budget(batch) ||
           warnings_add(warnings, WARN_NO_BUDGET_MEASURE, err,
                        "the budgets have no effect until the config names what is spent, as in "
                        "\"budgets\": {\"measure\": \"cost\"}");
}

static bool write_outcome(const struct call *call, const struct recorder *recorder,
                          bool only_checked, struct error *err) {
    const struct batch *batch = recorder->batch;
    struct buffer *out = &call->exchange->reply;
    struct warnings warnings = {0};
    const bool ok = list_warnings(call, recorder, &warnings, err);
    json_open_object(out, NULL);
    json_add_outcome(out, recorder);
    if (batch->rejected_by_code[REJECT_ERASED]) {
        json_open_object(out, "erased");
        json_add_number(out, "rows", batch->rejected_by_code[REJECT_ERASED]);
        json_close_object(out);
    }
    json_add_warnings(out, &warnings);
    reply_rows_rejected(call->exchange, batch->accepted, batch->rejected, only_checked);
    json_end_line(out);
    warnings_free(&warnings);
    return ok;
}

static bool take_profiles(struct call *call, struct row_body *body, struct batch *batch,
                          struct error *err) {
    bool only_checks;
    if (!parameters_parse(&body->parameters, call->exchange->query, err) ||
        !parameters_take_switch(&body->parameters, "check", &only_checks, err) ||
        !parameters_take_switch(&body->parameters, "copy", &batch->is_copy, err) ||
        (batch->is_copy && !grant_check_scope(call->grant, SCOPE_ADMIN, err)))
        return false;
    /* A store's own rows have the standard names, whatever the config maps or ignores. */
    if (batch->is_copy) body->rules = input_rules_standard(body->rules);
    if (!row_body_open(body, call, err)) return false;
    struct recorder recorder;
    recorder_init(&recorder, &body->rules, batch, clock_now(), profile_read);
    const bool ok =
        body_read(&recorder, body->text, NULL, err) &&
        (only_checks ? store_check_profiles : store_write_profiles)(call->store, batch, err) &&
        write_outcome(call, &recorder, only_checks, err);
    if (ok && !only_checks) recorder_log_ignored(&recorder);
    recorder_free(&recorder);
    return ok;
}

/* A budget is read as the measure that it limits is. */
bool route_add_profiles(struct call *call, struct error *err) {
    const struct service_options *options = &call->api->options;
    const struct schema schema = profile_input_schema(
        options->budget_measure < 0
            ? MOST_DECIMALS
            : store_schema(call->store)->measures.items[options->budget_measure].decimals);
    struct row_body body = {.rules = *options->rules};
    body.rules.kind = READS_PROFILES;
    body.rules.schema = &schema;
    const struct origin origin = origin_of(call);
    struct batch batch;
    batch_init(&batch, &schema, TIER_MINUTE);
    batch.origin = origin.text;
    const bool ok = take_profiles(call, &body, &batch, err);
    batch_free(&batch);
    row_body_close(&body, call);
    return ok;
}
