#include "tools/clickroll/reports/runs_print.h"

#include "http/api/request/exact_json.h"
#include "storage/base/numbers.h"

#include <stdio.h>

/* Frees `rows`. */
static bool print_rows(json_t *rows, struct error *err) {
    const bool ok = rows ? table_print(rows, err) : error_nomem(err);
    json_decref(rows);
    return ok;
}

bool print_object(json_t *reply, struct error *err) {
    return print_rows(json_pack("[O]", reply), err);
}

/* A record has more than fits a line, so the rest is left to the JSON. */
static json_t *run_row(json_t *run) {
    static const char *const keys[] = {"id", "kind",  "state", "from",
                                       "to", "grain", "rules", "committed"};
    json_t *row = json_object();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set(row, keys[i], json_object_get(run, keys[i]));
    const struct text zone = json_text(json_object_get(run, "tz"));
    if (zone.size && !text_is(zone, "UTC"))
        json_object_set_new(row, "grain", json_sprintf("day in %s", zone.data));
    json_object_update_missing(row, json_object_get(run, "totals"));
    return row;
}

bool print_runs(json_t *reply, struct error *err) {
    json_t *listed = json_object_get(reply, "runs"), *rows = json_array();
    if (!listed) json_array_append_new(rows, run_row(reply));
    for (size_t i = 0; i < json_array_size(listed); i++)
        json_array_append_new(rows, run_row(json_array_get(listed, i)));
    if (listed && !json_array_size(listed)) puts("No runs.");
    return print_rows(rows, err);
}

/* A line for each measure that differs; with `every_measure`, for the others too. */
static bool add_lines(struct table_printer *table, json_t *account, json_t *drift, json_t *measures,
                      bool every_measure, struct error *err) {
    const char *name;
    json_t *sums;
    json_object_foreach(measures, name, sums) {
        if (!json_is_object(sums) ||
            (!every_measure && exact_json_double(json_object_get(sums, "difference")) == 0))
            continue;
        json_t *row = json_pack("{s:O, s:s}", "account", account, "measure", name);
        json_object_update(row, sums);
        json_object_set_new(row, "drift",
                            strcmp(name, "valid") == 0
                                ? json_sprintf("%.3f%%", 100 * exact_json_double(drift))
                                : json_string(""));
        if (!table_add(table, row, err)) return false;
    }
    return true;
}

static bool print_diff_table(struct table_printer *table, const struct diff_page *page,
                             struct error *err) {
    for (size_t i = 0; i < json_array_size(page->accounts); i++) {
        json_t *line = json_array_get(page->accounts, i);
        if (!add_lines(table, json_object_get(line, "account"), json_object_get(line, "drift"),
                       line, false, err))
            return false;
    }
    if (!page->is_last) return true;
    json_t *all = json_string("all");
    const bool ok = add_lines(table, all, json_object_get(page->first, "drift"),
                              json_object_get(page->first, "totals"), true, err) &&
                    table_flush(table, err);
    json_decref(all);
    return ok;
}

/* Takes off `rest` all up to the end of `mark`, and gives what came before the mark. */
static bool take_until(struct text *rest, struct text mark, struct text *before) {
    const char *found = memmem(rest->data, rest->size, mark.data, mark.size);
    if (!found) return false;
    *before = text_between(rest->data, found);
    *rest = text_after(*rest, before->size + mark.size);
    return true;
}

static void print_text(struct text text) { fwrite(text.data, 1, text.size, stdout); }

/* The text is spliced, since jansson would write a drift of 0.4 as 0.40000000000000002. The marks
 * can't occur inside a JSON string, where their quotes would be escaped. */
static bool print_diff_json(struct diff_printer *printer, const struct diff_page *page,
                            struct error *err) {
    const struct text opening = TEXT("\"accounts\":[");
    struct text rest = page->text, heading, accounts;
    if (!take_until(&rest, opening, &heading) || !take_until(&rest, TEXT("],\"next\":"), &accounts))
        return error_set(err, ERR_IO, "the diff is not laid out as clickroll writes it");
    if (page->is_first) {
        print_text(heading);
        print_text(opening);
    }
    if (accounts.size && printer->has_printed_an_account) putchar(',');
    print_text(accounts);
    printer->has_printed_an_account |= accounts.size > 0;
    if (page->is_last) {
        text_skip(&rest, "null");
        putchar(']');
        print_text(rest);
    }
    return true;
}

bool print_diff(void *context, const struct diff_page *page, struct error *err) {
    struct diff_printer *printer = context;
    printer->drift = exact_json_double(json_object_get(page->first, "drift"));
    return printer->as_table ? print_diff_table(&printer->table, page, err)
                             : print_diff_json(printer, page, err);
}
