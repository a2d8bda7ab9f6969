/* GET /v1/export: final counts, or the credits between two final runs or since an instant, in pages
 * of CSV. */
#include "http/api/render/run_record.h"
#include "http/api/reply.h"
#include "http/api/request/page_token.h"
#include "http/api/request/range.h"
#include "http/api/request/read_request.h"
#include "storage/base/text/escape.h"
#include "storage/base/time/clock.h"
#include "storage/base/time/instant.h"
#include "storage/snapshot/run_digest.h"

#include <inttypes.h>
#include <stdio.h>

struct export_page {
    struct breakdown breakdown; /* of two sides for credits */
    const struct column_defs *measures;
    struct page_token token;
    struct buffer *csv;
};

static bool take_range(struct parameters *parameters, struct span *range, struct error *err) {
    const struct range_words words = {.from = parameters_take(parameters, "from"),
                                      .to = parameters_take(parameters, "to"),
                                      .must_be_exact = true};
    if (!words.from.data || !words.to.data)
        return error_set(err, ERR_INVALID, "an export needs from and to");
    return range_parse(words, zone_utc(), clock_now(), range, err) &&
           (!(range->from % MINUTE_SECONDS || range->to % MINUTE_SECONDS) ||
            error_set(err, ERR_INVALID, "from and to must be whole minutes"));
}

static bool take_by(struct parameters *parameters, bool *by_campaign, struct error *err) {
    const struct text by = parameters_take(parameters, "by");
    *by_campaign = text_is(by, "campaign");
    return !by.data || *by_campaign || text_is(by, "account") ||
           error_set(err, ERR_INVALID, "by: \"%.*s\" is not account or campaign", TEXT_SHOWN(by));
}

static bool read_run(struct text text, struct source *source) {
    return text.data && source_parse(text, source) && source->kind == SOURCE_RUN;
}

static bool take_sources(struct parameters *parameters, struct breakdown *breakdown,
                         struct error *err) {
    const struct text source = parameters_take(parameters, "source"),
                      against = parameters_take(parameters, "against");
    struct source *const now = &breakdown->sources[SIDE_RUN], *const before =
                                                                  &breakdown->sources[SIDE_AGAINST];
    now->kind = before->kind = SOURCE_FINAL;
    const bool is_of_runs = against.data || (source.data && !text_is(source, "final"));
    if (is_of_runs && !(read_run(source, now) && read_run(against, before)))
        return error_set(err, ERR_INVALID, "credits need both source=run:ID and against=run:ID");
    if (!take_moment(parameters, "at", zone_utc(), &now->at, err) ||
        !take_moment(parameters, "since", zone_utc(), &before->at, err))
        return false;
    breakdown->side_count = is_of_runs || before->at ? SIDES : 1;
    if (is_of_runs && before->at)
        return error_set(err, ERR_INVALID, "give either since, or the two runs, not both");
    if (now->at >= clock_now())
        return error_set(err, ERR_INVALID,
                         "at must be in the past, or a run that is committed before then would be "
                         "in neither this export nor the credits since it; it is now %s",
                         instant_utc(clock_now()).text);
    if (before->at > clock_now())
        return error_set(err, ERR_INVALID,
                         "since must be when the invoice was cut, and so not in the future");
    return !now->at || now->at >= before->at ||
           error_set(err, ERR_INVALID, "at must not be before since");
}

/* The source `final` fails by itself where it has a gap, but a run answers whatever its state. */
static bool check_final(const struct breakdown *breakdown, const struct breakdown_summary *summary,
                        struct error *err) {
    for (enum side side = 0; side < breakdown->side_count; side++)
        if (!summary->is_final[side])
            return error_set(err, ERR_NOT_FINAL, "run %s is not a committed final run",
                             breakdown->sources[side].run);
    return true;
}

static void write_header(const struct export_page *page) {
    buffer_add_string(page->csv, page->breakdown.by_campaign ? "account,campaign" : "account");
    for (unsigned m = 0; m < page->measures->count; m++) {
        const char *name = page->measures->items[m].name;
        if (page->breakdown.side_count == 1)
            buffer_printf(page->csv, ",%s", name);
        else
            buffer_printf(page->csv, ",%s_before,%s_after,%s_credit", name, name, name);
    }
    buffer_add_char(page->csv, '\n');
}

static void write_figure(struct buffer *csv, const char *lead, uint64_t value, unsigned decimals) {
    buffer_add_string(csv, lead);
    buffer_add_amount(csv, value, decimals);
}

static void write_credit(struct buffer *csv, uint64_t before, uint64_t after, unsigned decimals) {
    write_figure(csv, ",", before, decimals);
    write_figure(csv, ",", after, decimals);
    write_figure(csv, before < after ? ",-" : ",", max_u64(before, after) - min_u64(before, after),
                 decimals);
}

/* The checksums of some lines add up to the checksum of their totals. */
static uint64_t additive_checksum(const struct breakdown_line *line) {
    uint64_t sum = 0;
    for (enum side side = 0; side < SIDES; side++)
        for (unsigned m = 0; m < MOST_MEASURES; m++)
            sum = sum * UINT64_C(0x9e3779b97f4a7c15) + line->sums[side][m];
    return sum;
}

static bool write_line(void *context, const struct breakdown_line *line, struct error *err) {
    struct export_page *page = context;
    const bool is_credit = page->breakdown.side_count == SIDES;
    page->token.carried += additive_checksum(line);
    if (is_credit && !breakdown_line_differs(line)) return true;
    char digits[U64_DIGITS];
    for (enum id_kind kind = 0; kind < breakdown_id_count(&page->breakdown); kind++) {
        if (kind) buffer_add_char(page->csv, ',');
        escape_for_csv(page->csv, id_text(line->ids[kind], digits));
    }
    for (unsigned m = 0; m < page->measures->count; m++) {
        const unsigned decimals = page->measures->items[m].decimals;
        if (is_credit)
            write_credit(page->csv, line->sums[SIDE_AGAINST][m], line->sums[SIDE_RUN][m], decimals);
        else
            write_figure(page->csv, ",", line->sums[SIDE_RUN][m], decimals);
    }
    buffer_add_char(page->csv, '\n');
    return buffer_check(page->csv, err);
}

/* Behind a load balancer, the pages may come from nodes whose runs only look alike. */
static bool check_adds_up(const struct export_page *page, const struct breakdown_line *totals,
                          struct error *err) {
    return page->token.carried == additive_checksum(totals) ||
           error_set(err, ERR_CONFLICT,
                     "the pages don't add up to the totals; start again, and ask only one node");
}

/* The last page has the header too, so that a client notices if a proxy drops it. */
static bool name_next_page(struct export_page *page, struct exchange *exchange, struct error *err) {
    struct buffer text = {0};
    page->token.position = page->breakdown.position;
    if (page->breakdown.is_finished)
        buffer_add_string(&text, "none");
    else
        page_token_write(&page->token, &text);
    const char *value = buffer_string(&text);
    const bool ok = buffer_check(&text, err);
    if (ok) exchange_add_header(exchange, "Clickroll-Next-Page", value);
    buffer_free(&text);
    return ok;
}

static bool write_page(struct export_page *page, const struct breakdown_summary *summary,
                       struct error *err) {
    write_header(page);
    return breakdown_next_page(&page->breakdown, write_line, page, err) &&
           (!page->breakdown.is_finished || check_adds_up(page, &summary->totals, err)) &&
           buffer_check(page->csv, err);
}

/* Covers the runs in force now, and at each instant that is asked about. It goes with a refusal
 * too, so that a client can tell that only this node lacks a run. */
static bool name_final_runs(struct call *call, const struct breakdown *breakdown,
                            struct error *err) {
    const struct run_list *runs = breakdown->session.snapshot->runs;
    const struct schema *schema = store_schema(call->store);
    uint64_t hash = run_list_fingerprint(runs, schema, breakdown->range);
    for (enum side side = 0; side < SIDES; side++) {
        struct run_list *then;
        if (!breakdown->sources[side].at) continue;
        if (!run_list_at(runs, breakdown->sources[side].at, breakdown->range, &then, err))
            return false;
        hash = mix_bits(hash) + run_list_fingerprint(then, schema, breakdown->range);
        run_list_release(then);
    }
    char digest[17];
    snprintf(digest, sizeof digest, "%016" PRIx64, hash);
    exchange_add_header(call->exchange, "Clickroll-Final-Runs", digest);
    return true;
}

bool route_export(struct call *call, struct error *err) {
    if (!await_digests(call, err)) return false;
    struct export_page page = {.measures = &store_schema(call->store)->measures,
                               .csv = &call->exchange->reply};
    struct breakdown *breakdown = &page.breakdown;
    struct breakdown_summary summary;
    struct parameters parameters = {0};
    struct warnings warnings = {0};
    bool ok = parameters_parse(&parameters, call->exchange->query, err);
    const struct text token = parameters_take(&parameters, "page");
    ok = ok && take_range(&parameters, &breakdown->range, err) &&
         take_by(&parameters, &breakdown->by_campaign, err) &&
         take_sources(&parameters, breakdown, err) &&
         parameters_check_taken(&parameters,
                                "there are from, to, by, source, against, at, since and page", err);
    if (ok && breakdown->sources[SIDE_RUN].at) store_await_dated_runs(call->store);
    struct snapshot *snapshot = store_snapshot(call->store);
    breakdown->session = call_session(call, snapshot);
    ok = ok && name_final_runs(call, breakdown, err) &&
         breakdown_summarise(breakdown, &summary, &warnings, err) &&
         reply_warnings_header(call->exchange, &warnings, err) &&
         check_final(breakdown, &summary, err) &&
         page_token_resume(&page.token, token, summary.fingerprint, breakdown, &parameters.texts,
                           err);
    ok = ok && write_page(&page, &summary, err) && name_next_page(&page, call->exchange, err);
    call->exchange->content_type = "text/csv; charset=utf-8";
    warnings_free(&warnings);
    parameters_free(&parameters);
    snapshot_release(snapshot);
    return ok;
}
