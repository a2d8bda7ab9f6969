/* The four routes that read. */
#include "http/api/render.h"
#include "http/api/reply.h"
#include "http/api/route.h"
#include "storage/base/time/clock.h"

#define NO_SUBJECT ID_KINDS

/* `subject` is the kind of id in the path. */
static bool answer_query(struct call *call, enum query_kind kind, enum id_kind subject,
                         struct error *err) {
    const struct service_options *options = &call->api->options;
    struct exchange *exchange = call->exchange;
    const struct vocabulary vocabulary = {store_schema(call->store), options->filters,
                                          options->filter_count};
    struct query query;
    struct result result = {0};
    struct answer answer = {.schema = vocabulary.schema, .query = &query, .result = &result};
    bool ok = query_parse(&query, kind, exchange->query, &vocabulary, clock_now(), err);
    if (ok && subject != NO_SUBJECT) {
        answer.subject_name = id_kind_name(subject);
        ok = filters_require_id(&query.filters, subject, call->id, err) &&
             id_from_text(call->id, &result.texts, &answer.subject, err);
    }
    struct snapshot *snapshot = store_snapshot(call->store);
    const struct session session = call_session(call, snapshot);
    ok = ok && session_answer(&session, &query, &result, err);
    snapshot_release(snapshot);
    if (ok && query.as_csv) {
        exchange->content_type = "text/csv; charset=utf-8";
        ok = reply_warnings_header(exchange, &result.warnings, err);
    }
    if (ok) (query.as_csv ? render_csv : render_json)(&answer, &exchange->reply);
    result_free(&result);
    query_free(&query);
    return ok && buffer_check(&exchange->reply, err);
}

bool route_ad_counts(struct call *call, struct error *err) {
    return answer_query(call, QUERY_COUNTS, ID_AD, err);
}
bool route_account_clicks(struct call *call, struct error *err) {
    return grant_check_account(&call->grant, call->id, err) &&
           answer_query(call, QUERY_CLICKS, ID_ACCOUNT, err);
}
bool route_clicks(struct call *call, struct error *err) {
    return answer_query(call, QUERY_CLICKS, NO_SUBJECT, err);
}
bool route_top(struct call *call, struct error *err) {
    return answer_query(call, QUERY_TOP, NO_SUBJECT, err);
}

bool route_schema(struct call *call, struct error *err) {
    struct buffer *out = &call->exchange->reply;
    buffer_add_char(out, '{');
    json_add_schema(out, store_schema(call->store));
    buffer_add_string(out, "}\n");
    return buffer_check(out, err);
}
