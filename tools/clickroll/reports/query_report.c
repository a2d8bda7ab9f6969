#include "tools/clickroll/reports/query_report.h"

#include "http/api/request/exact_json.h"
#include "storage/base/numbers.h"
#include "storage/base/text/escape.h"
#include "tools/clickroll/print/sparkline.h"
#include "tools/clickroll/print/table.h"

#include <inttypes.h>

static const char *string_or(json_t *object, const char *key, const char *otherwise) {
    const char *string = json_string_value(json_object_get(object, key));
    return string ? string : otherwise;
}

/* The account or ad in the path, if names were asked for and it has one. */
static void print_subject(json_t *reply) {
    const char *name = string_or(reply, "account_name", string_or(reply, "ad_name", NULL));
    if (!name) return;
    struct buffer line = {0};
    escape_for_terminal(&line, text_of(name));
    puts(buffer_string(&line));
    buffer_free(&line);
}

/* Adds a row, and under it its previous figures, if it has any. They are the row's only object,
 * whose key depends on the names in the schema. `label_key` is the first column. */
static void add_lines(json_t *lines, json_t *row, const char *label_key) {
    json_array_append(lines, row);
    const char *key;
    json_t *value;
    json_object_foreach(row, key, value) {
        if (!json_is_object(value)) continue;
        json_object_set_new(value, label_key, json_string("  previous"));
        json_array_append(lines, value);
        json_object_del(row, key);
        return;
    }
}

static json_t *list_lines(const struct query_report *report, json_t *rows, json_t *totals) {
    json_t *lines = json_array();
    const size_t count = json_array_size(rows);
    const char *label_key = json_object_iter_key(json_object_iter(json_array_get(rows, 0)));
    for (size_t i = 0; i < count; i++) add_lines(lines, json_array_get(rows, i), label_key);
    if (totals && (count > 1 || (count && report->is_selected))) {
        json_object_set_new(totals, label_key, json_string("total"));
        add_lines(lines, totals, label_key);
    }
    return lines;
}

/* Gives a column of ratios one number of decimals, so that the points line up: enough for four
 * significant digits of the smallest, and at least two. A null reads as NaN, and stays. */
static void round_ratio(json_t *lines, const char *name) {
    int decimals = 2;
    double least_shown = 10; /* with four digits, at that many decimals */
    size_t i;
    json_t *line;
    json_array_foreach(lines, i, line) {
        const double ratio = exact_json_double(json_object_get(line, name));
        for (; ratio > 0 && ratio < least_shown; least_shown /= 10) decimals++;
    }
    json_array_foreach(lines, i, line) {
        const double ratio = exact_json_double(json_object_get(line, name));
        if (ratio >= 0)
            json_object_set_new(line, name,
                                json_pack("[o]", json_sprintf("%.*f", decimals, ratio)));
    }
}

static void print_row_count(const struct query_report *report, json_t *reply, size_t shown) {
    const json_int_t matched = json_integer_value(json_object_get(reply, "matched"));
    if (!report->is_selected)
        puts(shown ? "" : "No clicks.");
    else if (shown)
        printf("\nrows %" PRIu64 " to %" PRIu64 " of %lld; the total is that of the whole range\n",
               report->offset + 1, report->offset + shown, matched);
    else if (matched)
        printf("No rows at offset %" PRIu64 "; the last is row %lld.\n", report->offset, matched);
    else
        puts("No rows match.");
}

static void print_ranges(const struct query_report *report, json_t *reply) {
    printf("%s to %s", string_or(reply, "from", "?"), string_or(reply, "to", "?"));
    if (report->names_zone) printf(" in %s", string_or(reply, "tz", "?"));
    printf("; the stream has counted up to %s\n", string_or(reply, "asOf", "nothing"));
    json_t *previous = json_object_get(reply, "previous");
    if (previous)
        printf("previous: %s to %s (%s)\n", string_or(previous, "from", "?"),
               string_or(previous, "to", "?"), string_or(previous, "status", "?"));
}

bool query_report_print(const struct query_report *report, json_t *reply, struct error *err) {
    json_t *rows = NULL, *totals = NULL;
    json_unpack(reply, "{s?o, s?o, s?o, s?o}", "counts", &rows, "series", &rows, "top", &rows,
                "totals", &totals);
    json_t *lines = list_lines(report, rows, totals);
    for (size_t i = 0; i < json_array_size(report->ratios); i++)
        round_ratio(lines, string_or(json_array_get(report->ratios, i), "name", ""));
    print_subject(reply);
    const bool ok = lines ? table_print(lines, err) : error_nomem(err);
    json_decref(lines);
    sparkline_print(json_object_get(reply, "counts"), "count");
    print_row_count(report, reply, json_array_size(rows));
    print_ranges(report, reply);
    return ok;
}
