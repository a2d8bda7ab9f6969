/* GET /v1/runs/{id}/diff */
#include "http/reply.h"
#include "http/route.h"
#include "query/reconcile.h"

struct diff_request {
    struct source against;
    double threshold;
    bool ids_as_text;
};

static bool read_request(struct diff_request *request, struct text query_string,
                         struct error *err) {
    struct parameters parameters = {0};
    bool ok = parameters_parse(&parameters, query_string, err);
    const struct text against = parameters_take(&parameters, "against"),
                      threshold = parameters_take(&parameters, "threshold");
    *request = (struct diff_request){.against = {.kind = SOURCE_STREAM}};
    if (ok && against.data &&
        (!source_parse(against, &request->against) || request->against.kind == SOURCE_BEST ||
         request->against.kind == SOURCE_FINAL))
        ok = error_set(err, ERR_INVALID, "against: \"%.*s\" is not stream or run:ID",
                       TEXT_SHOWN(against));
    if (ok && threshold.data && !string_to_fraction(threshold.data, &request->threshold))
        ok = error_set(err, ERR_INVALID, "threshold: \"%.*s\" is not a fraction from 0 to 1",
                       TEXT_SHOWN(threshold));
    ok = ok && query_take_ids(&parameters, &request->ids_as_text, err) &&
         parameters_check_taken(&parameters, "there are against, threshold and ids", err);
    parameters_free(&parameters);
    return ok;
}

static void write_sums(struct buffer *out, const struct schema *schema,
                       const struct diff_line *line) {
    for (unsigned m = 0; m < schema->measures.count; m++) {
        const uint64_t ours = line->sums[SIDE_RUN][m], theirs = line->sums[SIDE_AGAINST][m];
        json_key(out, schema->measures.items[m]);
        buffer_add_char(out, '{');
        json_add_number(out, "run", ours);
        json_add_number(out, "against", theirs);
        json_key(out, "difference");
        if (ours < theirs) buffer_add_char(out, '-');
        buffer_add_decimal(out, max_u64(ours, theirs) - min_u64(ours, theirs));
        buffer_add_char(out, '}');
    }
}

static void write_accounts(struct buffer *out, const struct schema *schema,
                           const struct diff_request *request, const struct diff *diff) {
    json_key(out, "accounts");
    buffer_add_char(out, '[');
    for (size_t i = 0; i < diff->accounts.count; i++) {
        const struct diff_line *line = &diff->accounts.items[i];
        if (diff_drift(line) < request->threshold) continue;
        json_next(out);
        buffer_add_string(out, "{\"account\":");
        json_write_id(out, line->account, request->ids_as_text);
        json_add_fraction(out, "drift", diff_drift(line));
        write_sums(out, schema, line);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void write_diff(struct call *call, const struct diff_request *request,
                       const struct diff *diff) {
    struct buffer *out = &call->exchange->reply;
    buffer_add_char(out, '{');
    json_add_text(out, "run", call->id);
    json_key(out, "against");
    buffer_printf(out, "\"%s%s\"", request->against.kind == SOURCE_RUN ? "run:" : "stream",
                  request->against.run);
    json_add_fraction(out, "drift", diff_drift(&diff->totals));
    json_key(out, "totals");
    buffer_add_char(out, '{');
    write_sums(out, store_schema(call->store), &diff->totals);
    buffer_add_char(out, '}');
    write_accounts(out, store_schema(call->store), request, diff);
    buffer_add_string(out, "}\n");
}

bool route_diff_run(struct call *call, struct error *err) {
    struct snapshot *snapshot = store_snapshot(call->store);
    const struct session session = call_session(call, snapshot);
    struct diff_request request;
    struct diff diff = {0};
    struct run *run;
    const bool ok = read_request(&request, call->exchange->query, err) &&
                    run_list_find(snapshot->runs, call->id, &run, err) &&
                    reconcile_diff(&session, run, &request.against, &diff, err);
    if (ok) write_diff(call, &request, &diff);
    free(diff.accounts.items);
    snapshot_release(snapshot);
    return ok && buffer_check(&call->exchange->reply, err);
}
