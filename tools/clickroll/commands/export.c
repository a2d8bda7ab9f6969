#include "http/api/request/range.h"
#include "storage/base/text/escape.h"
#include "storage/base/time/clock.h"
#include "storage/base/time/instant.h"
#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/cli/period.h"
#include "tools/clickroll/client/client.h"
#include "tools/clickroll/client/spool.h"
#include "tools/clickroll/print/complain.h"

#include <unistd.h>

#define NEXT_PAGE_HEADER "Clickroll-Next-Page"

#define FINAL_RUNS_HEADER "Clickroll-Final-Runs"

struct export {
    struct client client;
    const char *servers[MOST_NODES];
    size_t server_count;
    struct period_flags period;
    const char *by, *tz, *run, *against, *since, *at;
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
    if (export->run && export->since)
        return error_set(err, ERR_INVALID, "give either --since, or --run and --against, not both");
    return export->run && !period_is_given(&export->period)
               ? ask_range(export, range, err)
               : period_read(&export->period, export->tz, range, err);
}

/* Times of commit are whole seconds, so the server refuses an `at` whose second isn't over. */
static void wait_until_over(int64_t second) {
    enum { PAUSE_US = 100000 };
    if (second - clock_now() > 1) return;
    while (clock_now() <= second) usleep(PAUSE_US);
}

static bool add_moment(struct export *export, const char *flag, const char *value,
                       struct error *err) {
    const struct zone *zone = zone_utc();
    int64_t instant;
    if (!value) return true;
    if (value == export->at && strcmp(value, "now") == 0) {
        instant = clock_now();
        complain("the runs as they stand at %s; keep that time, for a later --since",
                 instant_utc(instant).text);
    } else if ((export->tz && !zone_find(text_of(export->tz), &zone, err)) ||
               !moment_parse(flag, text_of(value), zone, &instant, err)) {
        return false;
    }
    if (value == export->at) wait_until_over(instant);
    url_add_parameter(&export->path, flag + strlen("--"), instant_utc(instant).text);
    return true;
}

static bool make_path(struct export *export, struct error *err) {
    const char *by = export->by ? export->by : "account";
    if (strcmp(by, "account") != 0 && strcmp(by, "campaign") != 0)
        return error_set(err, ERR_INVALID, "--by \"%s\" is not account or campaign", by);
    struct span range;
    if (!choose_range(export, &range, err)) return false;
    buffer_printf(&export->path, "/v1/export?from=%s&to=%s&by=%s", instant_utc(range.from).text,
                  instant_utc(range.to).text, by);
    if (!add_moment(export, "--since", export->since, err) ||
        !add_moment(export, "--at", export->at, err))
        return false;
    if (!export->run) return true;
    struct text against = text_of(export->against);
    text_skip(&against, "run:");
    buffer_add_string(&export->path, "&source=run:");
    escape_for_url(&export->path, text_of(export->run));
    buffer_add_string(&export->path, "&against=run:");
    escape_for_url(&export->path, against);
    return true;
}

static bool ask_page(struct export *export, struct client *client, struct error *err) {
    const char *path = buffer_string(&export->path);
    return buffer_check(&export->path, err) && client_call(client, "GET", path, NULL, 0, err);
}

static bool check_page(const struct client *client, struct error *err) {
    return client_check(client, err) &&
           (client_header(client, NEXT_PAGE_HEADER).size ||
            error_set(err, ERR_IO,
                      "%s answered without the header " NEXT_PAGE_HEADER
                      ", so the export may not be whole",
                      client->server));
}

static bool check_names_runs(const struct client *client, struct error *err) {
    if (client_header(client, FINAL_RUNS_HEADER).size) return true;
    if (client_check(client, err))
        error_set(err, ERR_IO,
                  "it answered without the header " FINAL_RUNS_HEADER ", so it can't be compared");
    return client_name_server(client, err);
}

static bool is_last_page(const struct client *client) {
    return text_is(client_header(client, NEXT_PAGE_HEADER), "none");
}

/* The runs of a credit need not be in force, so there the replies themselves are compared too. */
static bool agree(const struct export *export, const struct client *other) {
    const struct client *first = &export->client;
    if (!text_equal(client_header(first, FINAL_RUNS_HEADER),
                    client_header(other, FINAL_RUNS_HEADER)))
        return false;
    return !export->run || (first->status == other->status &&
                            (!is_last_page(first) || !is_last_page(other) ||
                             text_equal(buffer_text(&first->reply), buffer_text(&other->reply))));
}

/* The first node's first page has been asked for. */
static bool compare_with(struct export *export, const char *server, struct error *err) {
    struct client other = {0};
    const bool ok =
        check_names_runs(&export->client, err) && client_open(&other, server, err) &&
        ask_page(export, &other, err) && check_names_runs(&other, err) &&
        (agree(export, &other) ||
         error_set(
             err, ERR_MISMATCH,
             "%s and %s have different final runs over this range, so nothing was written; "
             "clickroll sync --check tells which%s",
             export->client.server, server,
             export->at || export->since
                 ? ". If it finds none, they committed a run on either side of --at or --since"
                 : ""));
    client_close(&other);
    return ok;
}

static bool ask_every_node(struct export *export, struct error *err) {
    bool ok = ask_page(export, &export->client, err);
    for (size_t i = 1; ok && i < export->server_count; i++)
        ok = compare_with(export, export->servers[i], err);
    if (ok) client_print_warning_codes(&export->client);
    return ok;
}

/* The server refuses a page if the final runs have changed since the first. */
static bool gather_pages(struct export *export, struct error *err) {
    const size_t first_path_size = export->path.size;
    for (bool is_first = true;; is_first = false) {
        if (!(is_first ? ask_every_node(export, err) : ask_page(export, &export->client, err)) ||
            !check_page(&export->client, err))
            return false;
        struct text lines = buffer_text(&export->client.reply);
        if (!is_first)
            text_split(&lines, '\n'); /* each page starts with the names of the columns */
        if (!spool_add(&export->csv, lines, err)) return false;
        if (is_last_page(&export->client)) return true;
        export->path.size = first_path_size;
        buffer_add_string(&export->path, "&page=");
        escape_for_url(&export->path, client_header(&export->client, NEXT_PAGE_HEADER));
    }
}

static enum exit_code run_export(char **args) {
    struct export export = {0};
    const struct flag flags[] = {
        {"--since", &export.since, NULL}, {"--at", &export.at, NULL},
        {"--by", &export.by, NULL},       {"--tz", &export.tz, NULL},
        {"--run", &export.run, NULL},     {"--against", &export.against, NULL},
        PERIOD_FLAGS(export.period),      {0}};
    struct error err;
    const bool ok = flags_take_servers(args, export.servers, &export.server_count, &err) &&
                    flags_take(args, flags, &err) && flags_check_no_words(args, &err) &&
                    client_open(&export.client, export.servers[0], &err) &&
                    make_path(&export, &err) && gather_pages(&export, &err) &&
                    spool_print(&export.csv, &err);
    spool_free(&export.csv);
    buffer_free(&export.path);
    client_close(&export.client);
    return ok ? EXIT_DONE : fail(&err);
}

const struct command export_command = {
    .name = "export",
    .summary = "write final counts or credits as CSV, for invoices",
    .help =
        "Usage: clickroll export --month MONTH [--at TIME] [FLAGS]\n"
        "       clickroll export --month MONTH --since TIME [--at TIME] [FLAGS]\n"
        "       clickroll export --run ID --against ID [FLAGS]\n\n"
        "The first writes final figures. It fails, naming the first gap, unless all is final.\n"
        "The second writes the net credits for all the runs that have changed the range since its\n"
        "invoice, and the third for one run. A credit is the earlier figure less the later.\n\n" PERIOD_FLAGS_HELP
        "  --by NAME             account (default) or campaign\n"
        "  --tz ZONE             where the month or day begins (default UTC)\n"
        "  --at TIME             the runs as they stood then, or now; keep it, for a later --since\n"
        "  --since TIME          when the invoice was cut\n"
        "  --run ID              the later run; credits cover its range, unless one is given\n"
        "  --against ID          the run that was invoiced\n"
        "  --server URL          " SERVER_FLAG_HELP "\n"
        "                        If it is repeated, all must have the same final runs over the range;\n"
        "                        otherwise nothing is written, and the exit code is 5.\n\n"
        "Examples:\n"
        "  clickroll export --month 2026-10 --at 2026-11-02T09:00Z --by campaign >october.csv\n"
        "  clickroll export --month 2026-10 --since 2026-11-02T09:00Z >credits.csv\n",
    .run = run_export,
    .calls_server = true};
