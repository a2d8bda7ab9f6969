/* The four routes that read. */
#include "http/api/render.h"
#include "http/api/reply.h"
#include "http/api/route.h"
#include "query/result/top.h"
#include "storage/base/time/clock.h"

#define NO_SUBJECT ID_KINDS

static bool run_query(const struct call *call, const struct query_spec *spec, struct sums *sums,
                      struct error *err) {
    struct snapshot *snapshot = store_snapshot(call->store);
    const struct session session = call_session(call, snapshot);
    const bool ok = session_answer(&session, spec, sums, err);
    snapshot_release(snapshot);
    return ok;
}

/* Makes the rows of the reply from the engine's sums. A top list shows no totals. */
static bool arrange(const struct query_spec *spec, struct sums *sums, uint64_t most_rows,
                    struct error *err) {
    const bool ok = spec->top.size
                        ? sums_keep_top(sums, spec->top, err)
                        : (spec->group_count ? sums_sort : sums_fill_buckets)(sums, err) &&
                              sums_add_up(sums, err);
    return ok && (sums->rows.count <= most_rows || too_many_rows(most_rows, err));
}

static bool write_answer(const struct answer *answer, struct exchange *exchange,
                         struct error *err) {
    if (answer->request->as_csv) {
        exchange->content_type = "text/csv; charset=utf-8";
        if (!reply_warnings_header(exchange, &answer->sums->warnings, err)) return false;
        render_csv(answer, &exchange->reply);
    } else {
        render_json(answer, &exchange->reply);
    }
    return buffer_check(&exchange->reply, err);
}

/* `subject` is the kind of id in the path. */
static bool answer_query(struct call *call, enum read_kind kind, enum id_kind subject,
                         struct error *err) {
    const struct service_options *options = &call->api->options;
    const struct vocabulary vocabulary = {.schema = store_schema(call->store),
                                          .filters = options->filters,
                                          .filter_count = options->filter_count};
    struct read_request request;
    struct sums sums = {0};
    struct answer answer = {.request = &request, .sums = &sums};
    bool ok =
        read_request_parse(&request, kind, call->exchange->query, &vocabulary, clock_now(), err);
    if (ok && subject != NO_SUBJECT) {
        answer.subject_name = id_kind_name(subject);
        ok = filters_require_id(&request.spec.filters, subject, call->id, err) &&
             id_from_text(call->id, &sums.texts, &answer.subject, err);
    }
    ok = ok && run_query(call, &request.spec, &sums, err) &&
         arrange(&request.spec, &sums, options->limits.rows, err) &&
         write_answer(&answer, call->exchange, err);
    sums_free(&sums);
    read_request_free(&request);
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

bool route_schema(struct call *call, struct error *err) {
    struct buffer *out = &call->exchange->reply;
    json_open_object(out, NULL);
    json_add_schema(out, store_schema(call->store));
    if (call->grant->scopes & SCOPE_FINALIZE) write_counting_settings(out, call->api);
    json_end_line(out);
    return buffer_check(out, err);
}
