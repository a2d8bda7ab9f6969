#include "storage/base/numbers.h"
#include "storage/base/text/escape.h"
#include "storage/base/text/suggest.h"
#include "storage/base/time/instant.h"
#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/cli/period.h"
#include "tools/clickroll/client/client.h"
#include "tools/clickroll/reports/query_report.h"

#include <stdio.h>

enum { PASSED_TZ, PASSED_FILTER, PASSED_HAVING, PASSED_LIMIT, PASSED_OFFSET };

/* The flags that are passed on as they are. A store may have a dimension with the name of a later
 * parameter; "query." tells the server that the parameter is meant. */
static const struct {
    const char *flag, *parameter;
} passed[] = {
    [PASSED_TZ] = {"--tz", "tz"},
    [PASSED_FILTER] = {"--filter", "filter"},
    [PASSED_HAVING] = {"--having", "query.having"},
    [PASSED_LIMIT] = {"--limit", "query.limit"},
    [PASSED_OFFSET] = {"--offset", "query.offset"},
    {"--last", "last"},
    {"--period", "query.period"},
    {"--granularity", "granularity"},
    {"--group-by", "groupBy"},
    {"--order", "query.order"},
    {"--compare", "query.compare"},
    {"--by", "by"},
    {"-n", "n"},
    {"--sort", "sort"},
    {"--source", "source"},
    {"--at", "query.at"},
    {"--ids", "ids"},
};

struct question {
    const char *server, *format, *values[COUNT_OF(passed)];
    bool has_names, clips;
    struct period_flags period;
    char **words; /* NAME=VALUE; they end in NULL */
    struct buffer path;
    size_t route_size;     /* of the path without its parameters */
    size_t json_path_size; /* of the path without its format */
};

/* The value of the word NAME=VALUE, or NULL. */
static const char *find_word(const struct question *question, const char *name) {
    for (char **word = question->words; *word; word++) {
        struct text value = text_of(*word);
        if (text_is(text_split(&value, '='), name)) return value.data;
    }
    return NULL;
}

static bool uses_account_zone(const struct question *question) {
    const char *tz = question->values[PASSED_TZ];
    if (!tz) tz = find_word(question, "tz");
    return tz && strcmp(tz, "account") == 0;
}

static void add_path(struct question *question, const char *before, const char *id,
                     const char *after) {
    buffer_add_string(&question->path, before);
    escape_for_url(&question->path, text_of(id));
    buffer_add_string(&question->path, after);
}

static bool refuse_route(const char *kind, struct error *err) {
    struct suggestion meant = {.typed = text_of(kind)};
    suggestion_consider(&meant, "clicks");
    suggestion_consider(&meant, "top");
    if (strcmp(kind, "counts") != 0) suggestion_consider(&meant, "counts");
    return error_set(err, ERR_INVALID, "ask for 'counts AD', 'clicks [ACCOUNT]' or 'top'; %s",
                     suggestion_hint(&meant, "try --help"));
}

/* Moves `*words` past those that name the route. */
static bool read_route(struct question *question, char ***words, struct error *err) {
    const char *kind = **words ? *(*words)++ : "", *next = **words;
    if (strcmp(kind, "top") == 0)
        add_path(question, "/v1/top", "", "");
    else if (strcmp(kind, "counts") == 0 && next)
        add_path(question, "/v1/ads/", *(*words)++, "/counts");
    else if (strcmp(kind, "clicks") == 0 && next && !strchr(next, '='))
        add_path(question, "/v1/accounts/", *(*words)++, "/clicks");
    else if (strcmp(kind, "clicks") == 0)
        add_path(question, "/v1/clicks", "", "");
    else
        return refuse_route(kind, err);
    return true;
}

static bool read_question(struct question *question, char **args, struct error *err) {
    enum { OWN_FLAGS = 9 };
    struct flag flags[OWN_FLAGS + COUNT_OF(passed) + 1] = {{"--server", &question->server, NULL},
                                                           {"--format", &question->format, NULL},
                                                           {"--names", NULL, &question->has_names},
                                                           {"--clip", NULL, &question->clips},
                                                           PERIOD_FLAGS(question->period)};
    for (size_t i = 0; i < COUNT_OF(passed); i++)
        flags[OWN_FLAGS + i] = (struct flag){passed[i].flag, &question->values[i], NULL};
    if (!flags_take(args, flags, err) || !read_route(question, &args, err)) return false;
    question->words = args;
    struct buffer *path = &question->path;
    question->route_size = path->size;
    const char *format = find_word(question, "format");
    if (format) return error_set(err, ERR_INVALID, "write --format %s", format);
    if (!url_add_words(path, args, "country=US", err)) return false;
    for (size_t i = 0; i < COUNT_OF(passed); i++)
        url_add_parameter(path, passed[i].parameter, question->values[i]);
    url_add_parameter(path, "query.names", question->has_names ? "true" : NULL);
    url_add_parameter(path, "query.clip", question->clips ? "true" : NULL);
    return format_choose(&question->format, true, err) && buffer_check(path, err);
}

/* Asks a small question with all that picks the account, since any reply names its zone. The caller
 * frees the reply; NULL after a failure. */
static json_t *ask_account_zone(const struct question *question, struct client *client,
                                struct error *err) {
    static const char *const pickers[] = {"account", "account!", "filter"};
    struct buffer url = {0};
    buffer_add(&url, question->path.data, question->route_size);
    buffer_add_string(&url, "?tz=account&source=stream");
    for (size_t i = 0; i < COUNT_OF(pickers); i++)
        url_add_parameter(&url, pickers[i], find_word(question, pickers[i]));
    url_add_parameter(&url, "filter", question->values[PASSED_FILTER]);
    json_t *reply = client_get(client, &url, err) ? client_json(client, err) : NULL;
    buffer_free(&url);
    return reply;
}

/* The server reads --from and --to itself, since either may stand alone. */
static bool add_period(struct question *question, struct client *client, struct error *err) {
    const struct period_flags *period = &question->period;
    if (!period->month && !period->day && !period->hour) {
        url_add_parameter(&question->path, "from", period->from);
        url_add_parameter(&question->path, "to", period->to);
        return true;
    }
    json_t *reply = NULL;
    if (uses_account_zone(question) && !(reply = ask_account_zone(question, client, err)))
        return false;
    const char *tz =
        reply ? json_string_value(json_object_get(reply, "tz")) : question->values[PASSED_TZ];
    struct span range;
    const bool ok = period_read(period, tz, &range, err);
    json_decref(reply);
    if (!ok) return false;
    url_add_parameter(&question->path, "from", instant_utc(range.from).text);
    url_add_parameter(&question->path, "to", instant_utc(range.to).text);
    return true;
}

static bool ask(struct question *question, struct client *client, struct error *err) {
    if (!add_period(question, client, err)) return false;
    question->json_path_size = question->path.size;
    if (strcmp(question->format, "table") != 0 && strcmp(question->format, "json") != 0)
        url_add_parameter(&question->path, "format", question->format);
    return client_get(client, &question->path, err);
}

static bool has_dimension(json_t *schema, const char *name) {
    json_t *dimensions = json_object_get(schema, "dimensions");
    for (size_t i = 0; i < json_array_size(dimensions); i++)
        if (text_is(json_text(json_array_get(dimensions, i)), name)) return true;
    return false;
}

/* A parameter that has "query." before it, whether it was given as a flag or as a word; or NULL. */
static const char *find_parameter(const struct question *question, unsigned which, json_t *schema) {
    const char *name = passed[which].parameter, *plain = strchr(name, '.') + 1;
    const char *value = question->values[which];
    if (!value) value = find_word(question, name);
    return value || has_dimension(schema, plain) ? value : find_word(question, plain);
}

/* The schema tells ratios, which are rounded, from measures, which never are. The table can do
 * without it. */
static bool print_table(const struct question *question, struct client *client, struct error *err) {
    json_t *reply = client_json(client, err);
    if (!reply) return false;
    struct error ignored;
    json_t *schema = client_ask(client, "GET", "/v1/schema", NULL, &ignored);
    const char *offset = find_parameter(question, PASSED_OFFSET, schema);
    struct query_report report = {.ratios = json_object_get(schema, "ratios"),
                                  .is_selected = offset ||
                                                 find_parameter(question, PASSED_LIMIT, schema) ||
                                                 find_parameter(question, PASSED_HAVING, schema),
                                  .names_zone = uses_account_zone(question)};
    if (offset) text_to_u64(text_of(offset), &report.offset);
    const bool ok = query_report_print(&report, reply, err);
    json_decref(schema);
    json_decref(reply);
    return ok;
}

/* A CSV reply has only the codes of its warnings, so the same question is asked in JSON for their
 * messages. If that fails, or the figures have changed, the codes are shown. */
static void explain_csv_warnings(struct question *question, struct client *client) {
    const struct text header = client_header(client, "Clickroll-Warnings");
    if (!header.size) return;
    char codes[256];
    snprintf(codes, sizeof codes, "%.*s", (int)header.size, header.data);
    size_t count = 1;
    for (size_t i = 0; i < header.size; i++) count += header.data[i] == ',';
    question->path.size = question->json_path_size;
    struct error ignored;
    if (!client_call(client, "GET", buffer_string(&question->path), NULL, 0, &ignored) ||
        client->warning_count < count)
        complain("warning: these figures are in doubt (%s); --format json tells why", codes);
}

static enum exit_code query(char **args) {
    struct question question = {0};
    struct client client = {0};
    struct error err;
    const bool ok = read_question(&question, args, &err) &&
                    client_open(&client, question.server, &err) && ask(&question, &client, &err) &&
                    (strcmp(question.format, "table") == 0 ? print_table(&question, &client, &err)
                                                           : client_print(&client, NULL, &err));
    if (ok && strcmp(question.format, "csv") == 0) explain_csv_warnings(&question, &client);
    client_close(&client);
    buffer_free(&question.path);
    return ok ? EXIT_DONE : fail(&err);
}

const struct command query_command = {
    .name = "query",
    .summary = "ask a server for counts, clicks or a top list",
    .help =
        "Usage: clickroll query counts AD        [FLAGS] [FILTER...]   one ad over time\n"
        "       clickroll query clicks [ACCOUNT] [FLAGS] [FILTER...]   clicks over time and by group\n"
        "       clickroll query top              [FLAGS] [FILTER...]   the top N\n\n"
        "A FILTER is such as country=US,CA, 'device!=tablet' or campaign=81. Any other parameter of\n"
        "the API may be written that way too, as in order=-cost or 'having=impressions>=100'.\n\n"
        "  --month 2026-10, --day 2026-10-27, --hour 2026-10-27T10\n"
        "  --from TIME, --to TIME  an instant or a date; a date in --to is included\n"
        "  --last 15m|6h|30d       in place of --from (default 1m)\n"
        "  --period PERIOD         today, yesterday, this_week, last_week, this_month, last_month, or\n"
        "                          last_7_days with any number, which ends with yesterday\n"
        "  --tz ZONE               such as Europe/Berlin, or account for the account's own (default UTC)\n"
        "  --granularity UNIT      minute, hour, day, week, month, total, or auto for up to 200 buckets\n"
        "  --clip                  don't widen the range to whole buckets, but only to whole minutes\n"
        "  --names                 give the name of each account, campaign and ad\n"
        "  --group-by LIST         for clicks: out of account, campaign, ad and the dimensions; with\n"
        "                          --granularity total, also hour_of_day and weekday (1 is Monday)\n"
        "  --order LIST            for clicks: bucket, groups, measures or ratios; -cost is descending\n"
        "  --having LIST           for clicks: comparisons such as 'valid>=100,ctr<0.01', in quotes\n"
        "  --limit N, --offset N   for clicks: a page of the rows\n"
        "  --compare previous      for clicks, with --granularity total: also the range just before\n"
        "  --by NAME, -n N         for top: what to rank (default ad), and how many (default 100)\n"
        "  --sort MEASURE          for top (default valid)\n"
        "  --filter NAME           a named filter from the server's config\n"
        "  --source SOURCE         best (default), stream, final or run:ID\n"
        "  --at TIME               the runs as they stood then; the stream is always the present one\n"
        "  --ids string            write every id as a JSON string\n"
        "  --format FORMAT         table (default on a terminal), json (default otherwise), csv, or\n"
        "                          columns: JSON with an array for each field. Only a table rounds ratios\n"
        "  --server URL            " SERVER_FLAG_HELP "\n\n"
        "Examples:\n"
        "  clickroll query counts 7 --last 10m\n"
        "  clickroll query clicks 42 --last 30d --group-by country --format csv\n"
        "  clickroll query clicks 42 --period last_month --tz account --granularity total --names \\\n"
        "      --group-by ad --order -cost --having 'impressions>=100' --limit 20 --compare previous\n"
        "  clickroll query clicks 42 --period last_28_days --granularity total --group-by weekday\n"
        "  clickroll query counts 7 --last 3d --granularity auto --clip --format columns\n"
        "  clickroll query top --last 1h -n 10 'country!=US'\n",
    .run = query,
    .calls_server = true};
