#include "tools/clickroll/runs_print.h"

#include "query/reconcile.h"
#include "tools/clickroll/table.h"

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

bool print_runs(json_t *reply, struct error *err) {
    json_t *listed = json_object_get(reply, "runs"),
           *rows = listed ? json_incref(listed) : json_pack("[O]", reply);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *run = json_array_get(rows, i);
        json_object_update_missing(run, json_object_get(run, "totals"));
        json_object_del(run, "totals");
    }
    if (listed && !json_array_size(listed)) puts("No runs.");
    return print_rows(rows, err);
}

/* A line for each measure that differs; with `every_measure`, for the others too. */
static void add_lines(json_t *rows, json_t *account, json_t *drift, json_t *measures,
                      bool every_measure) {
    const char *name;
    json_t *sums;
    json_object_foreach(measures, name, sums) {
        if (!json_is_object(sums) ||
            (!every_measure && !json_integer_value(json_object_get(sums, "difference"))))
            continue;
        json_t *row = json_pack("{s:O, s:s}", "account", account, "measure", name);
        json_object_update(row, sums);
        json_object_set_new(row, "drift",
                            strcmp(name, "valid") == 0
                                ? json_sprintf("%.3f%%", 100 * json_number_value(drift))
                                : json_string(""));
        json_array_append_new(rows, row);
    }
}

bool print_diff(json_t *reply, struct error *err) {
    json_t *rows = json_array(), *accounts = json_object_get(reply, "accounts"),
           *all = json_string("all");
    for (size_t i = 0; i < json_array_size(accounts); i++) {
        json_t *line = json_array_get(accounts, i);
        add_lines(rows, json_object_get(line, "account"), json_object_get(line, "drift"), line,
                  false);
    }
    add_lines(rows, all, json_object_get(reply, "drift"), json_object_get(reply, "totals"), true);
    json_decref(all);
    return print_rows(rows, err);
}

static json_int_t count_in(json_t *line, const char *measure, const char *side) {
    return json_integer_value(json_object_get(json_object_get(line, measure), side));
}

static json_int_t all_clicks(json_t *line, const char *side) {
    return count_in(line, "valid", side) + count_in(line, "invalid", side);
}

double drift_in_all_clicks(json_t *line) {
    return drift_between((uint64_t)all_clicks(line, "run"), (uint64_t)all_clicks(line, "against"));
}

static json_t *drift_row(json_t *account, json_t *line) {
    return json_pack("{s:o, s:I, s:I, s:o, s:I, s:I}", "account", account, "stream",
                     all_clicks(line, "against"), "recount", all_clicks(line, "run"), "drift",
                     json_sprintf("%.3f%%", 100 * drift_in_all_clicks(line)), "valid_change",
                     count_in(line, "valid", "difference"), "invalid_change",
                     count_in(line, "invalid", "difference"));
}

bool print_drift_in_all_clicks(json_t *reply, struct error *err) {
    json_t *rows = json_array(), *accounts = json_object_get(reply, "accounts");
    for (size_t i = 0; i < json_array_size(accounts); i++) {
        json_t *line = json_array_get(accounts, i);
        json_array_append_new(rows, drift_row(json_incref(json_object_get(line, "account")), line));
    }
    json_array_append_new(rows, drift_row(json_string("all"), json_object_get(reply, "totals")));
    return print_rows(rows, err);
}
