/* GET /v1/budgets */
#include "query/report/budgets.h"

#include "http/api/reply.h"
#include "http/api/request/filter_parse.h"
#include "http/api/route.h"
#include "storage/base/text/suggest.h"
#include "storage/base/time/clock.h"

static const char *const state_names[BUDGET_STATES] = {
    [BUDGET_SERVE] = "serve", [BUDGET_SLOW] = "slow", [BUDGET_STOP] = "stop"};

struct budget_request {
    struct budget_spec spec;
    unsigned states; /* a bit for each that is listed */
    unsigned decimals;
    bool ids_as_text;
};

static bool take_states(struct parameters *parameters, unsigned *states, struct error *err) {
    struct text list = parameters_take(parameters, "state");
    *states = list.data ? 0 : (1U << BUDGET_STATES) - 1;
    for (unsigned state; list.data; *states |= 1U << state)
        if (!choose_word(text_trim(text_split(&list, ',')), state_names, BUDGET_STATES, &state,
                         err))
            return error_wrap(err, "state");
    return true;
}

static bool read_request(const struct call *call, struct budget_request *request,
                         struct error *err) {
    const struct schema *schema = store_schema(call->store);
    const int measure = call->api->options.budget_measure;
    /* An empty list would tell an ad server to go on. */
    if (measure < 0)
        return error_set(err, ERR_CONFLICT,
                         "the config doesn't say what is spent; give it \"budgets\": {\"measure\": "
                         "\"cost\"}, or another measure");
    request->spec.measure = (unsigned)measure;
    request->decimals = schema->measures.items[measure].decimals;
    struct parameters parameters = {0};
    const bool ok =
        parameters_parse(&parameters, call->exchange->query, err) &&
        filters_take_owners(&request->spec.filters, schema, &parameters, err) &&
        take_states(&parameters, &request->states, err) &&
        take_id_format(&parameters, &request->ids_as_text, err) &&
        parameters_check_taken(&parameters, "there are account, campaign, state and ids", err);
    parameters_free(&parameters);
    return ok;
}

static void write_spending(const char *name, const struct spending *spending, unsigned decimals,
                           struct buffer *out) {
    if (!spending->has_budget) {
        json_add_null(out, name);
        return;
    }
    json_open_object(out, name);
    json_add_amount(out, "budget", spending->budget, decimals);
    json_add_amount(out, "spent", spending->spent, decimals);
    json_add_amount(out, "remaining", spending->budget - min_u64(spending->spent, spending->budget),
                    decimals);
    json_close_object(out);
}

static void write_budgets(const struct budget_request *request, const struct budget_report *report,
                          struct buffer *out) {
    json_open_array(out, "budgets");
    for (size_t i = 0; i < report->campaigns.count; i++) {
        const struct campaign_budget *campaign = &report->campaigns.items[i];
        if (!(request->states >> campaign->state & 1)) continue;
        json_open_object(out, NULL);
        json_key(out, "account");
        json_write_id(out, campaign->account, request->ids_as_text);
        json_key(out, "campaign");
        json_write_id(out, campaign->campaign, request->ids_as_text);
        json_add_text(out, "state", text_of(state_names[campaign->state]));
        write_spending("daily", &campaign->periods[BUDGET_DAILY], request->decimals, out);
        write_spending("total", &campaign->periods[BUDGET_TOTAL], request->decimals, out);
        json_close_object(out);
    }
    json_close_array(out);
}

bool route_budgets(struct call *call, struct error *err) {
    struct snapshot *snapshot = store_snapshot(call->store);
    const struct session session = call_session(call, snapshot);
    struct buffer *out = &call->exchange->reply;
    struct budget_request request = {.spec.now = clock_now()};
    struct budget_report report = {0};
    const bool ok = read_request(call, &request, err) &&
                    budget_report_make(&session, &request.spec, &report, err);
    if (ok) {
        json_open_object(out, NULL);
        json_add_moment(out, "asOf", zone_utc(), store_as_of(call->store, snapshot));
        write_budgets(&request, &report, out);
        json_add_warnings(out, &report.warnings);
        json_end_line(out);
    }
    budget_report_free(&report);
    filters_free(&request.spec.filters);
    snapshot_release(snapshot);
    return ok && buffer_check(out, err);
}
