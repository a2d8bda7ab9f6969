#include "http/api/request/exact_json.h"
#include "storage/base/text/escape.h"
#include "tools/clickroll/cli/period.h"
#include "tools/clickroll/client/click_job.h"
#include "tools/clickroll/client/node_config.h"
#include "tools/clickroll/print/complain.h"
#include "tools/clickroll/reports/audit_report.h"

struct audit {
    struct click_job job;
    struct client client;
    const char *account, *rules, *format;
    struct interner ads; /* the account's, in the finals */
    json_t *runs;        /* the ids of the final runs that cover the range */
    struct tally tally;
    struct audit_report report;
};

static bool prepare(struct audit *audit, char **args, struct error *err) {
    struct period_flags period = {0};
    const char *server = NULL, *tz = NULL;
    const struct flag flags[] = {{"--account", &audit->account, NULL},
                                 {"--rules", &audit->rules, NULL},
                                 {"--format", &audit->format, NULL},
                                 {"--server", &server, NULL},
                                 {"--tz", &tz, NULL},
                                 PERIOD_FLAGS(period),
                                 CLICK_JOB_FLAGS(audit->job),
                                 {0}};
    if (!click_job_take_flags(&audit->job, args, flags, err) ||
        !format_choose(&audit->format, false, err))
        return false;
    if (!audit->account) return error_set(err, ERR_INVALID, "give the --account to audit");
    if (!id_check(ID_ACCOUNT, text_of(audit->account), err) ||
        !click_job_prepare(&audit->job, args, err) ||
        !period_read(&period, tz, &audit->job.options.range, err))
        return false;
    audit->job.options.is_audit = true;
    audit->tally = (struct tally){.account = text_of(audit->account), .ads = &audit->ads};
    audit->report = (struct audit_report){.schema = audit->job.config.rules.schema,
                                          .range = audit->job.options.range,
                                          .tally = &audit->tally};
    return client_open(&audit->client, server, err) &&
           node_settle_config(&audit->client, &audit->job.config, &(struct instant_text){0}, err);
}

/* `group` may be NULL. The caller frees the reply. */
static json_t *ask_finals(struct audit *audit, const char *group, struct error *err) {
    struct buffer path = {0};
    buffer_add_string(&path, "/v1/accounts/");
    escape_for_url(&path, text_of(audit->account));
    buffer_printf(&path, "/clicks?from=%s&to=%s&granularity=total&source=final&ids=string",
                  instant_utc(audit->report.range.from).text,
                  instant_utc(audit->report.range.to).text);
    url_add_parameter(&path, "groupBy", group);
    const char *whole = buffer_string(&path);
    json_t *reply =
        buffer_check(&path, err) ? client_ask(&audit->client, "GET", whole, NULL, err) : NULL;
    buffer_free(&path);
    return reply;
}

static bool is_listed(json_t *list, json_t *value) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_array_get(list, i), value)) return true;
    return false;
}

static void warn_of_other_rules(struct audit *audit) {
    const char *label = click_job_rules(&audit->job, audit->rules), *ours = label ? label : "";
    struct error cause;
    json_t *reply = client_ask(&audit->client, "GET", "/v1/runs", NULL, &cause),
           *runs = json_object_get(reply, "runs");
    if (!reply)
        complain("warning: the rules of the final runs can't be checked: %s", cause.message);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        json_t *run = json_array_get(runs, i), *id = json_object_get(run, "id");
        const struct text rules = json_text(json_object_get(run, "rules"));
        if (text_is(rules, ours) || !is_listed(audit->runs, id)) continue;
        complain(
            "warning: run %s was counted under the rules \"%s\", and this audit under \"%s\", so "
            "they may differ for that reason; give the run's --rules and verdicts",
            json_text(id).data, rules.data, ours);
        break;
    }
    json_decref(reply);
}

/* It comes before the clicks are read, so that a range which isn't final is refused quickly. */
static bool read_finals(struct audit *audit, struct error *err) {
    const struct column_defs *measures = &audit->report.schema->measures;
    json_t *reply = ask_finals(audit, NULL, err);
    bool ok = reply != NULL;
    for (unsigned m = 0; ok && m < measures->count; m++)
        ok = exact_json_amount(
                 json_object_get(json_object_get(reply, "totals"), measures->items[m].name),
                 measures->items[m].decimals, &audit->report.finals[m]) ||
             error_set(err, ERR_INVALID, "%s has no measure %s", audit->client.server,
                       measures->items[m].name);
    audit->runs = json_incref(json_object_get(reply, "runs"));
    json_decref(reply);
    return ok;
}

/* A recount files a click that names no account under its ad's. */
static bool read_ads(struct audit *audit, struct error *err) {
    if (!rollup_summary(audit->job.rollup)->without_account) return true;
    json_t *reply = ask_finals(audit, "ad", err), *rows = json_object_get(reply, "series");
    bool ok = reply != NULL;
    for (size_t i = 0; ok && i < json_array_size(rows); i++)
        ok = interner_add(&audit->ads, json_text(json_object_get(json_array_get(rows, i), "ad")),
                          &(uint32_t){0}, err);
    json_decref(reply);
    return ok;
}

/* Equal figures prove less than they seem to in these cases. */
static void warn_of_blind_spots(const struct audit_report *report) {
    const struct column_defs *measures = &report->schema->measures;
    if (!report->tally->totals[MEASURE_VALID] && !report->tally->totals[MEASURE_INVALID])
        complain("warning: the files have no click of that account in the range");
    for (unsigned m = 0; m < measures->count; m++)
        if (measures->items[m].money == MONEY_YES && !(report->measures >> m & 1))
            complain("warning: no click has %s, so it is not compared", measures->items[m].name);
}

static bool count_clicks(struct audit *audit, struct error *err) {
    if (!click_job_read(&audit->job, err) || !read_ads(audit, err) ||
        !rollup_tally(audit->job.rollup, &audit->tally, err))
        return false;
    click_job_report(&audit->job);
    warn_of_other_rules(audit);
    if (json_array_size(audit->runs) > 1 && rollup_summary(audit->job.rollup)->other_owners.count)
        complain("warning: each of the range's %zu runs chose its own owner for an ad whose clicks "
                 "name several, but this audit chose one for all; audit each run's range by itself",
                 json_array_size(audit->runs));
    audit->report.measures =
        rollup_summary(audit->job.rollup)->given_measures | ((1U << BUILT_IN_MEASURES) - 1);
    warn_of_blind_spots(&audit->report);
    return true;
}

static enum exit_code run_audit(char **args) {
    struct audit audit = {0};
    struct error err;
    const bool ok = prepare(&audit, args, &err) && read_finals(&audit, &err) &&
                    count_clicks(&audit, &err) &&
                    audit_print(&audit.report, strcmp(audit.format, "table") == 0, &err);
    const bool is_equal = ok && audit_is_equal(&audit.report);
    if (ok && !is_equal)
        complain("clickroll: the counts differ; had the recount the same clicks and verdicts?");
    reason_counts_free(&audit.tally.reasons);
    json_decref(audit.runs);
    interner_free(&audit.ads);
    client_close(&audit.client);
    click_job_free(&audit.job);
    return !ok ? fail(&err) : is_equal ? EXIT_DONE : EXIT_DIFFERENT;
}

const struct command audit_command = {
    .name = "audit",
    .summary = "count one account's raw clicks again, against its invoice",
    .help =
        "Usage: clickroll audit --account ID --day DATE [FLAGS] FILE...\n\n"
        "Counts the account's raw clicks as a recount would, and compares the measures that they have\n"
        "with the final figures in force. It changes nothing. The exit code is 0 if they are equal,\n"
        "and 5 if not. Give it all the clicks and verdicts that the recount had.\n\n"
        "  --account ID          whose clicks to count\n" PERIOD_FLAGS_HELP
        "  --tz ZONE             where the month or day begins (default UTC)\n"
        "  --rules TEXT          as for the recount; it warns if the run has others\n"
        "  --format FORMAT       table (default on a terminal) or json (default otherwise)\n"
        "  --server URL          " SERVER_FLAG_HELP "\n" CLICK_JOB_FLAGS_HELP "\nExample:\n"
        "  clickroll audit --account 42 --day 2026-10-27 --verdicts reviews archive/2026-10-2[678]\n",
    .run = run_audit,
    .calls_server = true};
