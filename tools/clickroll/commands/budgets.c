#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/client/client.h"
#include "tools/clickroll/print/table.h"

/* Replaces the row's object for one period, "daily" or "total", with a column for each figure. */
static void spread_period(json_t *row, const char *period) {
    static const char *const figures[] = {"budget", "spent", "remaining"};
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        char heading[32];
        snprintf(heading, sizeof heading, "%s_%s", period, figures[i]);
        json_t *figure = json_object_get(json_object_get(row, period), figures[i]);
        json_object_set(row, heading, figure ? figure : json_null());
    }
    json_object_del(row, period);
}

static bool print_budgets(json_t *reply, struct error *err) {
    json_t *rows = json_object_get(reply, "budgets");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        spread_period(json_array_get(rows, i), "daily");
        spread_period(json_array_get(rows, i), "total");
    }
    const bool ok = table_print(rows, err);
    const char *as_of = json_string_value(json_object_get(reply, "asOf"));
    printf("%s\nthe stream has counted up to %s\n", json_array_size(rows) ? "" : "No budgets.",
           as_of ? as_of : "nothing");
    return ok;
}

static enum exit_code budgets(char **args) {
    const char *server = NULL, *format = NULL, *ids = NULL;
    const struct flag flags[] = {
        {"--server", &server, NULL}, {"--format", &format, NULL}, {"--ids", &ids, NULL}, {0}};
    struct buffer url = {0};
    struct client client = {0};
    struct error err;
    buffer_add_string(&url, "/v1/budgets");
    bool ok = flags_take(args, flags, &err) && format_choose(&format, false, &err) &&
              url_add_words(&url, args, "state=stop", &err);
    url_add_parameter(&url, "ids", ids);
    ok = ok && client_open(&client, server, &err) && client_get(&client, &url, &err) &&
         client_print(&client, strcmp(format, "table") == 0 ? print_budgets : NULL, &err);
    client_close(&client);
    buffer_free(&url);
    return ok ? EXIT_DONE : fail(&err);
}

const struct command budgets_command = {
    .name = "budgets",
    .summary = "show what each campaign has spent of its budgets",
    .help =
        "Usage: clickroll budgets [FLAGS] [FILTER...]\n\n"
        "Lists each campaign that has a budget, with what it has spent today, in its account's zone,\n"
        "and in all. Its state is stop once a budget is spent, slow while it spends too fast for the\n"
        "day, and otherwise serve. 'clickroll profiles' sets budgets.\n\n"
        "A FILTER is such as account=42, 'campaign!=81,82' or state=slow,stop.\n\n"
        "  --ids string          write every id as a JSON string\n"
        "  --format FORMAT       table (default on a terminal) or json (default otherwise)\n"
        "  --server URL          " SERVER_FLAG_HELP "\n\n"
        "Examples:\n"
        "  clickroll budgets account=42\n"
        "  clickroll budgets state=slow,stop --format json\n",
    .run = budgets,
    .calls_server = true};
