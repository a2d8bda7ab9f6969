#include "storage/base/text/escape.h"
#include "storage/base/time/instant.h"
#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/cli/period.h"
#include "tools/clickroll/client/client.h"
#include "tools/clickroll/client/spool.h"

#define NEXT_PAGE_HEADER "Clickroll-Next-Page"

struct export {
    struct client client;
    struct period_flags period;
    const char *by, *tz, *run, *against;
    struct buffer path; /* of the first page */
    struct spool csv;
};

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

static bool choose_range(struct export *export, struct span *range, struct error *err) {
    if ((export->run || export->against) && (!export->run || !export->against || export->tz))
        return error_set(err, ERR_INVALID,
                         "credits need both --run and --against, and take no --tz");
    return export->run && !period_is_given(&export->period)
               ? ask_range(export, range, err)
               : period_read(&export->period, export->tz, range, err);
}

static bool make_path(struct export *export, struct error *err) {
    const char *by = export->by ? export->by : "account";
    if (strcmp(by, "account") != 0 && strcmp(by, "campaign") != 0)
        return error_set(err, ERR_INVALID, "--by \"%s\" is not account or campaign", by);
    struct span range;
    if (!choose_range(export, &range, err)) return false;
    buffer_printf(&export->path, "/v1/export?from=%s&to=%s&by=%s", instant_utc(range.from).text,
                  instant_utc(range.to).text, by);
    if (!export->run) return true;
    struct text against = text_of(export->against);
    text_skip(&against, "run:");
    buffer_add_string(&export->path, "&source=run:");
    escape_for_url(&export->path, text_of(export->run));
    buffer_add_string(&export->path, "&against=run:");
    escape_for_url(&export->path, against);
    return true;
}

static bool ask_page(struct export *export, struct error *err) {
    struct client *client = &export->client;
    const char *path = buffer_string(&export->path);
    return buffer_check(&export->path, err) && client_call(client, "GET", path, NULL, 0, err) &&
           client_check(client, err) &&
           (client_header(client, NEXT_PAGE_HEADER).size ||
            error_set(err, ERR_IO,
                      "%s answered without the header " NEXT_PAGE_HEADER
                      ", so the export may not be whole",
                      client->server));
}

/* The server refuses a page if the final runs have changed since the first. */
static bool gather_pages(struct export *export, struct error *err) {
    const size_t first_path_size = export->path.size;
    for (bool is_first = true;; is_first = false) {
        if (!ask_page(export, err)) return false;
        struct text lines = buffer_text(&export->client.reply);
        if (!is_first)
            text_split(&lines, '\n'); /* each page starts with the names of the columns */
        if (!spool_add(&export->csv, lines, err)) return false;
        const struct text next = client_header(&export->client, NEXT_PAGE_HEADER);
        if (text_is(next, "none")) return true;
        export->path.size = first_path_size;
        buffer_add_string(&export->path, "&page=");
        escape_for_url(&export->path, next);
    }
}

static enum exit_code export(char **args) {
    struct export export = {0}; const char *server = NULL;
    const struct flag flags[] = {{"--server", &server, NULL},
                                 {"--by", &export.by, NULL},
                                 {"--tz", &export.tz, NULL},
                                 {"--run", &export.run, NULL},
                                 {"--against", &export.against, NULL},
                                 PERIOD_FLAGS(export.period),
                                 {0}};
    struct error err;
    const bool ok = flags_take(args, flags, &err) && flags_check_no_words(args, &err) &&
                    client_open(&export.client, server, &err) && make_path(&export, &err) &&
                    gather_pages(&export, &err) && spool_print(&export.csv, &err);
    spool_free(&export.csv);
    buffer_free(&export.path);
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
