/* GET /v1/runs/{id}/diff */
#include "http/api/reply.h"
#include "http/api/request/page_token.h"
#include "http/api/request/read_request.h"
#include "http/api/route.h"
#include "query/reconcile/reconcile.h"

#include <inttypes.h>

struct diff {
    struct parameters parameters;
    struct source against;
    double threshold;
    bool ids_as_text;
    uint64_t limit; /* 0 if the reply is to have every account */
    struct text page;

    struct breakdown breakdown;
    const struct column_defs *measures;
    struct warnings warnings;
    uint64_t listed; /* accounts so far */
    struct buffer *out;
};

static bool take_paging(struct diff *diff, struct error *err) {
    const struct text limit = parameters_take(&diff->parameters, "limit");
    diff->page = parameters_take(&diff->parameters, "page");
    if (!limit.data) return !diff->page.data || error_set(err, ERR_INVALID, "page needs a limit");
    return (text_to_u64(limit, &diff->limit) && diff->limit >= 1 && diff->limit <= LONGEST_PAGE) ||
           error_set(err, ERR_INVALID, "limit: \"%.*s\" is not a number from 1 to %d",
                     TEXT_SHOWN(limit), LONGEST_PAGE);
}

static bool read_request(struct diff *diff, struct text query_string, struct error *err) {
    struct parameters *parameters = &diff->parameters;
    if (!parameters_parse(parameters, query_string, err)) return false;
    const struct text against = parameters_take(parameters, "against"),
                      threshold = parameters_take(parameters, "threshold");
    diff->against = (struct source){.kind = SOURCE_STREAM};
    if (against.data && (!source_parse(against, &diff->against) ||
                         diff->against.kind == SOURCE_BEST || diff->against.kind == SOURCE_FINAL))
        return error_set(err, ERR_INVALID, "against: \"%.*s\" is not stream or run:ID",
                         TEXT_SHOWN(against));
    if (threshold.data && !string_to_fraction(threshold.data, &diff->threshold))
        return error_set(err, ERR_INVALID, "threshold: \"%.*s\" is not a fraction from 0 to 1",
                         TEXT_SHOWN(threshold));
    return take_id_format(parameters, &diff->ids_as_text, err) && take_paging(diff, err) &&
           parameters_check_taken(parameters, "there are against, threshold, ids, limit and page",
                                  err);
}

static void write_sums(const struct diff *diff, const struct breakdown_line *line) {
    struct buffer *out = diff->out;
    for (unsigned m = 0; m < diff->measures->count; m++) {
        const uint64_t ours = line->sums[SIDE_RUN][m], theirs = line->sums[SIDE_AGAINST][m];
        json_open_object(out, diff->measures->items[m].name);
        const unsigned decimals = diff->measures->items[m].decimals;
        json_add_amount(out, "run", ours, decimals);
        json_add_amount(out, "against", theirs, decimals);
        json_key(out, "difference");
        if (ours < theirs) buffer_add_char(out, '-');
        buffer_add_amount(out, max_u64(ours, theirs) - min_u64(ours, theirs), decimals);
        json_close_object(out);
    }
}

static void write_heading(const struct diff *diff, const struct breakdown_line *totals) {
    struct buffer *out = diff->out;
    json_add_text(out, "run", text_of(diff->breakdown.sources[SIDE_RUN].run));
    json_key(out, "against");
    buffer_printf(out, "\"%s%s\"", diff->against.kind == SOURCE_RUN ? "run:" : "stream",
                  diff->against.run);
    json_add_fraction(out, "drift", drift_in_valid(totals));
    json_open_object(out, "totals");
    write_sums(diff, totals);
    json_close_object(out);
}

static bool write_account(void *context, const struct breakdown_line *line, struct error *err) {
    struct diff *diff = context;
    if (!breakdown_line_differs(line) || drift_in_valid(line) < diff->threshold) return true;
    const uint64_t most = diff->breakdown.session.engine->limits.rows;
    if (++diff->listed > most)
        return error_set(err, ERR_TOO_LARGE,
                         "more than %" PRIu64 " accounts differ; give a limit to read them in "
                         "pages, or a threshold",
                         most);
    json_open_object(diff->out, NULL);
    json_key(diff->out, "account");
    json_write_id(diff->out, line->ids[ID_ACCOUNT], diff->ids_as_text);
    json_add_fraction(diff->out, "drift", drift_in_valid(line));
    write_sums(diff, line);
    json_close_object(diff->out);
    return true;
}

static bool write_accounts(struct diff *diff, struct error *err) {
    struct breakdown *breakdown = &diff->breakdown;
    const uint64_t most_rows = breakdown->session.engine->limits.rows;
    breakdown->most_lines = diff->limit ? min_u64(diff->limit, most_rows) : most_rows;
    json_open_array(diff->out, "accounts");
    do {
        if (!breakdown_next_page(breakdown, write_account, diff, err)) return false;
    } while (!diff->limit && !breakdown->is_finished);
    json_close_array(diff->out);
    return true;
}

static void write_next_page(const struct diff *diff, struct page_token token) {
    if (diff->breakdown.is_finished) {
        json_add_null(diff->out, "next");
        return;
    }
    json_key(diff->out, "next");
    token.position = diff->breakdown.position;
    buffer_add_char(diff->out, '"');
    page_token_write(&token, diff->out);
    buffer_add_char(diff->out, '"');
}

static bool summarise(struct diff *diff, struct breakdown_summary *summary, struct error *err) {
    if (breakdown_summarise(&diff->breakdown, summary, &diff->warnings, err)) return true;
    if (err->code != ERR_UNAVAILABLE) return false;
    return error_set(err, ERR_UNAVAILABLE,
                     "run %s doesn't cover the range of run %s with whole windows",
                     diff->against.run, diff->breakdown.sources[SIDE_RUN].run);
}

static bool write_diff(struct diff *diff, struct error *err) {
    struct breakdown_summary summary;
    struct page_token token;
    if (!summarise(diff, &summary, err) ||
        !page_token_resume(&token, diff->page, summary.fingerprint, &diff->breakdown,
                           &diff->parameters.texts, err))
        return false;
    json_open_object(diff->out, NULL);
    write_heading(diff, &summary.totals);
    if (!write_accounts(diff, err)) return false;
    if (diff->limit) write_next_page(diff, token);
    json_add_warnings(diff->out, &diff->warnings);
    json_end_line(diff->out);
    return buffer_check(diff->out, err);
}

bool route_diff_run(struct call *call, struct error *err) {
    struct snapshot *snapshot = store_snapshot(call->store);
    const struct session session = call_session(call, snapshot);
    struct diff diff = {.measures = &store_schema(call->store)->measures,
                        .out = &call->exchange->reply};
    struct run *run;
    bool ok = read_request(&diff, call->exchange->query, err) &&
              run_list_find(snapshot->runs, call->id, &run, err);
    if (ok) diff.breakdown = breakdown_of_run(&session, run, diff.against);
    ok = ok && write_diff(&diff, err);
    warnings_free(&diff.warnings);
    parameters_free(&diff.parameters);
    snapshot_release(snapshot);
    return ok;
}
