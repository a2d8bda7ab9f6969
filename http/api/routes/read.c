/* The four routes that read. */
#include "http/api/render/render.h"
#include "http/api/reply.h"
#include "http/api/route.h"
#include "storage/base/time/clock.h"

static bool write_answer(const struct answer *answer, struct exchange *exchange,
                         struct error *err) {
    if (answer->request->format == FORMAT_CSV) {
        exchange->content_type = "text/csv; charset=utf-8";
        if (!reply_warnings_header(exchange, &answer->report->sums.warnings, err)) return false;
        render_csv(answer, &exchange->reply);
    } else {
        render_json(answer, &exchange->reply);
    }
    return buffer_check(&exchange->reply, err);
}

/* `subject` is the kind of id in the path. */
static bool answer_query(struct call *call, enum read_kind kind, enum id_kind subject,
                         struct error *err) {
    struct snapshot *snapshot = store_snapshot(call->store);
    const struct session session = call_session(call, snapshot);
    struct read_request request = {.kind = kind, .subject = {.kind = subject, .id = call->id}};
    const struct report_spec *spec = &request.report;
    struct report report = {0};
    struct answer answer = {.request = &request, .report = &report};
    const bool ok =
        read_request_parse(&request, call->exchange->query, &call->api->options.vocabulary,
                           &session, clock_now(), err) &&
        report_make(&session, spec, &report, err) &&
        (!spec->has_names || subject == NO_SUBJECT ||
         subject_find_name(&session, request.subject, &spec->query.filters, &answer.subject_name,
                           err)) &&
        write_answer(&answer, call->exchange, err);
    report_free(&report);
    read_request_free(&request);
    snapshot_release(snapshot);
    return ok;
}

bool route_ad_counts(struct call *call, struct error *err) {
    return answer_query(call, READ_COUNTS, ID_AD, err);
}
bool route_account_clicks(struct call *call, struct error *err) {
    return grant_check_account(call->grant, call->id, err) &&
           answer_query(call, READ_CLICKS, ID_ACCOUNT, err);
}
bool route_clicks(struct call *call, struct error *err) {
    return answer_query(call, READ_CLICKS, NO_SUBJECT, err);
}
bool route_top(struct call *call, struct error *err) {
    return answer_query(call, READ_TOP, NO_SUBJECT, err);
}

static void write_report_settings(struct buffer *out, const struct service_options *options) {
    const struct figures *figures = &options->vocabulary.figures;
    const struct column_def *measures = figures->schema->measures.items;
    json_open_array(out, "ratios");
    for (const struct ratio *ratio = figures->ratios;
         ratio < figures->ratios + figures->ratio_count; ratio++) {
        json_open_object(out, NULL);
        json_add_text(out, "name", text_of(ratio->name));
        json_add_number(out, "factor", ratio->factor);
        json_add_text(out, "dividend", text_of(measures[ratio->dividend].name));
        json_add_text(out, "divisor", text_of(measures[ratio->divisor].name));
        json_close_object(out);
    }
    json_close_array(out);
    if (options->budget_measure < 0) {
        json_add_null(out, "budgets");
        return;
    }
    json_open_object(out, "budgets");
    json_add_text(out, "measure", text_of(measures[options->budget_measure].name));
    json_close_object(out);
}

static void write_reason_setting(struct buffer *out, const struct rule_settings *rules) {
    if (!rules->dimension) {
        json_add_null(out, "reasons");
        return;
    }
    json_open_object(out, "reasons");
    json_add_text(out, "dimension", text_of(rules->dimension));
    json_close_object(out);
}

bool route_schema(struct call *call, struct error *err) {
    struct buffer *out = &call->exchange->reply;
    json_open_object(out, NULL);
    json_add_schema(out, store_schema(call->store));
    write_report_settings(out, &call->api->options);
    write_reason_setting(out, call->api->options.fraud_rules);
    if (call->grant->scopes & SCOPE_FINALIZE) write_counting_settings(out, call->api);
    json_end_line(out);
    return buffer_check(out, err);
}
