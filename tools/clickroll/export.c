#include "storage/base/escape.h"
#include "storage/base/instant.h"
#include "storage/id.h"
#include "tools/clickroll/client.h"
#include "tools/clickroll/command.h"
#include "tools/clickroll/period.h"

#include <inttypes.h>
#include <stdio.h>

struct export {
    struct client client;
    struct period_flags period;
    const char *tz, *run, *against;
    unsigned id_count; /* the account, and perhaps the campaign */
    struct buffer csv;
};

/* The caller frees the reply. `run` is NULL for whichever are in force. */
static json_t *ask_counts(struct export *export, struct span range, const char *run,
                          struct error *err) {
    struct buffer path = {0};
    buffer_printf(
        &path, "/v1/clicks?granularity=total&ids=string&from=%s&to=%s&groupBy=account%s&source=%s",
        instant_utc(range.from).text, instant_utc(range.to).text,
        export->id_count > 1 ? ",campaign" : "", run ? "run:" : "final");
    escape_for_url(&path, text_of(run ? run : ""));
    json_t *reply = client_ask(&export->client, "GET", buffer_string(&path), NULL, err);
    buffer_free(&path);
    if (!reply || text_is(json_text(json_object_get(reply, "status")), "final")) return reply;
    json_decref(reply);
    error_set(err, ERR_NOT_FINAL, "run %s is not a committed final run", run);
    return NULL;
}

static struct text id_in(json_t *row, enum id_kind kind) {
    return json_text(json_object_get(row, id_kind_name(kind)));
}

static int64_t count_in(json_t *row, const char *measure) {
    return json_integer_value(json_object_get(row, measure));
}

/* With no row, their names. */
static void write_ids(struct export *export, json_t *row) {
    for (enum id_kind kind = 0; kind < export->id_count; kind++) {
        if (kind) buffer_add_char(&export->csv, ',');
        escape_for_csv(&export->csv, row ? id_in(row, kind) : text_of(id_kind_name(kind)));
    }
}

static void write_counts(struct export *export, json_t *reply) {
    json_t *rows = json_object_get(reply, "series"), *totals = json_object_get(reply, "totals"),
           *total;
    const char *measure;
    write_ids(export, NULL);
    json_object_foreach(totals, measure, total) buffer_printf(&export->csv, ",%s", measure);
    buffer_add_char(&export->csv, '\n');
    for (size_t i = 0; i < json_array_size(rows); i++) {
        write_ids(export, json_array_get(rows, i));
        json_object_foreach(totals, measure, total)
            buffer_printf(&export->csv, ",%" PRId64, count_in(json_array_get(rows, i), measure));
        buffer_add_char(&export->csv, '\n');
    }
}

static bool export_counts(struct export *export, struct error *err) {
    struct span range;
    if (!period_read(&export->period, export->tz, &range, err)) return false;
    json_t *reply = ask_counts(export, range, NULL, err);
    if (reply) write_counts(export, reply);
    json_decref(reply);
    return reply != NULL;
}

/* As the server orders them; a missing row comes last. */
static int compare_rows(json_t *a, json_t *b) {
    if (!a || !b) return !a - !b;
    int order = 0;
    for (enum id_kind kind = 0; !order && kind < ID_AD; kind++)
        order = text_compare_shortest_first(id_in(a, kind), id_in(b, kind));
    return order;
}

/* Either row may be NULL. Nothing is written unless they differ. */
static void write_credit(struct export *export, json_t *totals, json_t *before, json_t *after) {
    const size_t begin = export->csv.size;
    bool differs = false;
    const char *measure;
    json_t *total;
    write_ids(export, before ? before : after);
    json_object_foreach(totals, measure, total) {
        const int64_t old = count_in(before, measure), new = count_in(after, measure);
        buffer_printf(&export->csv, ",%" PRId64 ",%" PRId64 ",%" PRId64, old, new, old - new);
        differs |= old != new;
    }
    buffer_add_char(&export->csv, '\n');
    if (!differs) export->csv.size = begin;
}

static void write_credits(struct export *export, json_t *earlier, json_t *later) {
    json_t *totals = json_object_get(later, "totals"), *total;
    const char *name;
    write_ids(export, NULL);
    json_object_foreach(totals, name, total)
        buffer_printf(&export->csv, ",%s_before,%s_after,%s_credit", name, name, name);
    buffer_add_char(&export->csv, '\n');
    for (size_t i = 0, j = 0;;) {
        json_t *before = json_array_get(json_object_get(earlier, "series"), i),
               *after = json_array_get(json_object_get(later, "series"), j);
        if (!before && !after) return;
        const int order = compare_rows(before, after);
        write_credit(export, totals, order <= 0 ? before : NULL, order >= 0 ? after : NULL);
        i += order <= 0;
        j += order >= 0;
    }
}

static bool ask_range(struct export *export, struct span *range, struct error *err) {
    struct buffer path = {0};
    buffer_add_string(&path, "/v1/runs/");
    escape_for_url(&path, text_of(export->run));
    json_t *run = client_ask(&export->client, "GET", buffer_string(&path), NULL, err);
    const struct period_flags ends = {.from = json_string_value(json_object_get(run, "from")),
                                      .to = json_string_value(json_object_get(run, "to"))};
    const bool ok = run && period_read(&ends, NULL, range, err);
    json_decref(run);
    buffer_free(&path);
    return ok;
}

static bool export_credits(struct export *export, struct error *err) {
    if (!export->run || !export->against || export->tz)
        return error_set(err, ERR_INVALID,
                         "credits need both --run and --against, and take no --tz");
    struct text against = text_of(export->against);
    text_skip(&against, "run:");
    struct span range;
    if (!(period_is_given(&export->period) ? period_read(&export->period, NULL, &range, err)
                                           : ask_range(export, &range, err)))
        return false;
    json_t *earlier = ask_counts(export, range, against.data, err),
           *later = earlier ? ask_counts(export, range, export->run, err) : NULL;
    if (later) write_credits(export, earlier, later);
    json_decref(earlier);
    json_decref(later);
    return later != NULL;
}

static bool read_by(const char *by, unsigned *id_count, struct error *err) {
    *id_count = by && strcmp(by, "campaign") == 0 ? 2 : 1;
    return !by || *id_count == 2 || strcmp(by, "account") == 0 ||
           error_set(err, ERR_INVALID, "--by \"%s\" is not account or campaign", by);
}

static enum exit_code export(char **args) {
    struct export export = {0}; const char *server = NULL, *by = NULL;
    const struct flag flags[] = {{"--server", &server, NULL},
                                 {"--by", &by, NULL},
                                 {"--tz", &export.tz, NULL},
                                 {"--run", &export.run, NULL},
                                 {"--against", &export.against, NULL},
                                 PERIOD_FLAGS(export.period),
                                 {0}};
    struct error err;
    const bool ok = flags_take(args, flags, &err) && flags_check_no_words(args, &err) &&
                    read_by(by, &export.id_count, &err) &&
                    client_open(&export.client, server, &err) &&
                    (export.run || export.against ? export_credits : export_counts)(&export,
                                                                                    &err) &&
                    buffer_check(&export.csv, &err);
    if (ok) fwrite(export.csv.data, 1, export.csv.size, stdout);
    buffer_free(&export.csv);
    client_close(&export.client);
    return ok ? EXIT_DONE : fail(&err);
}

const struct command export_command = {
    .name = "export",
    .summary = "write final counts or credits as CSV, for invoices",
    .help =
        "Usage: clickroll export --month MONTH [--by account|campaign] [--tz ZONE]\n"
        "       clickroll export --run ID --against ID [--by account|campaign]\n\n"
        "The first writes final counts. It fails, naming the first gap, unless all is final.\n"
        "The second writes what a later run changed: a credit is the earlier count less the later.\n\n" PERIOD_FLAGS_HELP
        "  --by NAME             account (default) or campaign\n"
        "  --tz ZONE             where the month or day begins (default UTC)\n"
        "  --run ID              the later run; credits cover its range, unless one is given\n"
        "  --against ID          the run that was invoiced\n"
        "  --server URL          " SERVER_FLAG_HELP "\n\n"
        "Examples:\n"
        "  clickroll export --month 2026-10 --by campaign >october.csv\n"
        "  clickroll export --run 2026-10-27.2 --against 2026-10-27.1 >credits.csv\n",
    .run = export,
    .calls_server = true};
