#include "tools/clickroll/reports/drift_report.h"

#include "http/api/request/exact_json.h"
#include "query/reconcile/reconcile.h"
#include "tools/clickroll/print/complain.h"

#include <inttypes.h>
#include <stdio.h>

static json_int_t count_in(json_t *line, const char *measure, const char *side) {
    return json_integer_value(json_object_get(json_object_get(line, measure), side));
}

static json_int_t all_clicks(json_t *line, const char *side) {
    return count_in(line, "valid", side) + count_in(line, "invalid", side);
}

static double drift_of(json_t *line) {
    return drift_between((uint64_t)all_clicks(line, "run"), (uint64_t)all_clicks(line, "against"));
}

/* Accounts past the tolerance come first. Then it goes by clicks rather than by drift, since one
 * late click is much of a small account. */
static bool is_worse(const struct drift_report *report, json_t *line, json_t *other) {
    const bool is_adrift = drift_of(line) > report->tolerance;
    if (is_adrift != (drift_of(other) > report->tolerance)) return is_adrift;
    const json_int_t gap = llabs(all_clicks(line, "difference")),
                     other_gap = llabs(all_clicks(other, "difference"));
    if (gap != other_gap) return gap > other_gap;
    return llabs(count_in(line, "valid", "difference")) >
           llabs(count_in(other, "valid", "difference"));
}

static void keep_if_among_worst(struct drift_report *report, json_t *line) {
    size_t place = report->worst_count++;
    for (; place > 0 && is_worse(report, line, report->worst[place - 1]); place--)
        report->worst[place] = report->worst[place - 1];
    report->worst[place] = json_incref(line);
    if (report->worst_count > WORST_ACCOUNTS) json_decref(report->worst[--report->worst_count]);
}

/* `line` is an account's, or the totals. */
static bool print_line(struct drift_report *report, json_t *line, bool is_total,
                       struct error *err) {
    json_t *account = is_total ? json_string("all") : json_incref(json_object_get(line, "account"));
    json_t *row = json_pack("{s:o, s:I, s:I, s:o, s:I, s:I}", "account", account, "stream",
                            all_clicks(line, "against"), "recount", all_clicks(line, "run"),
                            "drift", json_sprintf("%.3f%%", 100 * drift_of(line)), "valid_change",
                            count_in(line, "valid", "difference"), "invalid_change",
                            count_in(line, "invalid", "difference"));
    for (unsigned m = 0; m < report->measures->count; m++) {
        const struct column_def *def = &report->measures->items[m];
        if (def->money != MONEY_YES) continue;
        char name[sizeof def->name + sizeof "_change"];
        snprintf(name, sizeof name, "%s_change", def->name);
        json_object_set(row, name, json_object_get(json_object_get(line, def->name), "difference"));
    }
    return table_add(&report->table, row, err);
}

/* The drift counts only clicks, so it can't show these. */
static void warn_of_measure(const struct drift_report *report, json_t *totals, unsigned m) {
    const struct column_def *def = &report->measures->items[m];
    json_t *sides = json_object_get(totals, def->name);
    const double run = exact_json_double(json_object_get(sides, "run")),
                 stream = exact_json_double(json_object_get(sides, "against"));
    if (report->carried >> m & 1) {
        if (run < stream)
            complain(
                "warning: this node's stream has more %s than is carried over; if the stream is "
                "right, name this node first, and give --carry-stream",
                def->name);
        return;
    }
    const double expected = stream * (double)count_in(totals, "valid", "run"),
                 found = run * (double)count_in(totals, "valid", "against");
    if (def->money == MONEY_YES && expected > 0 && (found > 2 * expected || 2 * found < expected))
        complain(
            "warning: a valid click's %s is %.3g times that in the stream, on average; check the "
            "clicks' unit",
            def->name, found / expected);
}

static bool finish(struct drift_report *report, json_t *totals, struct error *err) {
    report->drift = drift_of(totals);
    for (size_t i = 0; i < report->worst_count; i++)
        if (!print_line(report, report->worst[i], false, err)) return false;
    if (!print_line(report, totals, true, err) || !table_flush(&report->table, err)) return false;
    if (!report->lists_all && report->differing > report->worst_count)
        printf("these are the worst %zu of %" PRIu64
               " accounts that differ; --all-accounts lists them all\n",
               report->worst_count, report->differing);
    if (report->adrift)
        printf("warning: accounts that drift by more than the tolerance: %" PRIu64 "\n",
               report->adrift);
    fflush(stdout);
    for (unsigned m = BUILT_IN_MEASURES; m < report->measures->count; m++)
        warn_of_measure(report, totals, m);
    return true;
}

bool drift_report_add(void *context, const struct diff_page *page, struct error *err) {
    struct drift_report *report = context;
    for (size_t i = 0; i < json_array_size(page->accounts); i++) {
        json_t *line = json_array_get(page->accounts, i);
        report->differing++;
        report->adrift += drift_of(line) > report->tolerance;
        if (!report->lists_all)
            keep_if_among_worst(report, line);
        else if (!print_line(report, line, false, err))
            return false;
    }
    return !page->is_last || finish(report, json_object_get(page->first, "totals"), err);
}

void drift_report_free(struct drift_report *report) {
    for (size_t i = 0; i < report->worst_count; i++) json_decref(report->worst[i]);
    table_free(&report->table);
}
