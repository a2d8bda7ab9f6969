#include "tools/clickroll/reports/audit_report.h"

#include "http/api/reply.h"
#include "http/api/request/exact_json.h"
#include "storage/base/text/escape.h"
#include "tools/clickroll/print/table.h"

#include <inttypes.h>

bool audit_is_equal(const struct audit_report *report) {
    for (unsigned m = 0; m < report->schema->measures.count; m++)
        if (report->measures >> m & 1 && report->tally->totals[m] != report->finals[m])
            return false;
    return true;
}

static void write_sums(const struct audit_report *report, const char *name, const uint64_t *sums,
                       struct buffer *out) {
    const struct column_defs *measures = &report->schema->measures;
    json_open_object(out, name);
    for (unsigned m = 0; m < measures->count; m++)
        if (report->measures >> m & 1)
            json_add_amount(out, measures->items[m].name, sums[m], measures->items[m].decimals);
    json_close_object(out);
}

static void write_json(const struct audit_report *report, struct id account, struct buffer *out) {
    json_open_object(out, NULL);
    json_key(out, "account");
    json_write_id(out, account, false);
    json_add_instant(out, "from", zone_utc(), report->range.from);
    json_add_instant(out, "to", zone_utc(), report->range.to);
    write_sums(report, "totals", report->tally->totals, out);
    json_add_reasons(out, &report->tally->reasons);
    json_add_number(out, "duplicates", report->tally->duplicates);
    write_sums(report, "final", report->finals, out);
    json_add_truth(out, "equal", audit_is_equal(report));
    json_end_line(out);
}

static bool print_measures(json_t *outcome, struct error *err) {
    json_t *rows = json_array(), *figure;
    const char *name;
    json_object_foreach(json_object_get(outcome, "totals"), name, figure) {
        json_array_append_new(
            rows, json_pack("{s:s, s:O, s:O}", "measure", name, "counted", figure, "final",
                            json_object_get(json_object_get(outcome, "final"), name)));
    }
    const bool ok = table_print(rows, err);
    json_decref(rows);
    return ok;
}

static bool print_reasons(json_t *outcome, struct error *err) {
    json_t *rows = json_array(), *count;
    const char *reason;
    json_object_foreach(json_object_get(outcome, "reasons"), reason, count) {
        json_array_append_new(rows, json_pack("{s:s, s:O}", "reason", reason, "invalid", count));
    }
    if (json_array_size(rows)) putchar('\n');
    const bool ok = table_print(rows, err);
    json_decref(rows);
    return ok;
}

static bool print_table(const struct audit_report *report, struct text json, struct error *err) {
    json_t *outcome = exact_json_load(json, 0, NULL);
    const bool ok = (outcome || error_nomem(err)) && print_measures(outcome, err) &&
                    print_reasons(outcome, err);
    if (ok)
        printf("\nduplicates dropped: %" PRIu64 "; the clicks %s the final figures\n",
               report->tally->duplicates, audit_is_equal(report) ? "equal" : "differ from");
    json_decref(outcome);
    return ok;
}

bool audit_print(const struct audit_report *report, bool as_table, struct error *err) {
    struct arena texts = {0};
    struct buffer json = {0};
    struct id account;
    bool ok = id_from_text(report->tally->account, &texts, &account, err);
    if (ok) write_json(report, account, &json);
    ok = ok && buffer_check(&json, err);
    if (ok && as_table) ok = print_table(report, buffer_text(&json), err);
    if (ok && !as_table) fwrite(json.data, 1, json.size, stdout);
    buffer_free(&json);
    arena_free(&texts);
    return ok;
}
