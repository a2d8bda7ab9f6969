#include "storage/base/numbers.h"
#include "storage/base/text/escape.h"
#include "storage/base/text/suggest.h"
#include "storage/base/time/instant.h"
#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/cli/period.h"
#include "tools/clickroll/client/client.h"
#include "tools/clickroll/print/sparkline.h"
#include "tools/clickroll/print/table.h"

#include <stdio.h>

enum { PASSED_TZ };

/* The flags that are passed on as they are. */
static const struct {
    const char *flag, *parameter;
} passed[] = {

    [PASSED_TZ] = {"--tz", "tz"}, {"--last", "last"},     {"--granularity", "granularity"},
    {"--group-by", "groupBy"},    {"--by", "by"},         {"-n", "n"},
    {"--sort", "sort"},           {"--filter", "filter"}, {"--source", "source"},
    {"--at", "query.at"},         {"--ids", "ids"},
};

struct question {
    const char *server, *format, *values[COUNT_OF(passed)];
    struct period_flags period;
    struct buffer path;
    size_t json_path_size; /* of the path without its format */
    bool has_parameters;
};

static void add_parameter(struct question *question, struct text name, struct text value) {
    buffer_add_char(&question->path, question->has_parameters ? '&' : '?');
    escape_for_url(&question->path, name);
    buffer_add_char(&question->path, '=');
    escape_for_url(&question->path, value);
    question->has_parameters = true;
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

/* The server reads --from and --to itself, since either may stand alone. */
static bool add_period(struct question *question, struct error *err) {
    const struct period_flags *period = &question->period;
    if (!period->month && !period->day && !period->hour) {
        if (period->from) add_parameter(question, TEXT("from"), text_of(period->from));
        if (period->to) add_parameter(question, TEXT("to"), text_of(period->to));
        return true;
    }
    struct span range;
    if (!period_read(period, question->values[PASSED_TZ], &range, err)) return false;
    add_parameter(question, TEXT("from"), text_of(instant_utc(range.from).text));
    add_parameter(question, TEXT("to"), text_of(instant_utc(range.to).text));
    return true;
}

static bool read_question(struct question *question, char **args, struct error *err) {
    enum { OWN_FLAGS = 7 };
    struct flag flags[OWN_FLAGS + COUNT_OF(passed) + 1] = {{"--server", &question->server, NULL},
                                                           {"--format", &question->format, NULL},
                                                           PERIOD_FLAGS(question->period)};
    for (size_t i = 0; i < COUNT_OF(passed); i++)
        flags[OWN_FLAGS + i] = (struct flag){passed[i].flag, &question->values[i], NULL};
    if (!flags_take(args, flags, err) || !read_route(question, &args, err)) return false;
    for (; *args; args++) {
        struct text value = text_of(*args);
        const struct text name = text_split(&value, '=');
        if (!value.data)
            return error_set(err, ERR_INVALID, "\"%s\" is not a filter such as country=US", *args);
        if (text_is(name, "format"))
            return error_set(err, ERR_INVALID, "write --format %s", value.data);
        add_parameter(question, name, value);
    }
    for (size_t i = 0; i < COUNT_OF(passed); i++)
        if (question->values[i])
            add_parameter(question, text_of(passed[i].parameter), text_of(question->values[i]));
    if (!add_period(question, err) || !format_choose(&question->format, true, err)) return false;
    question->json_path_size = question->path.size;
    if (strcmp(question->format, "csv") == 0) add_parameter(question, TEXT("format"), TEXT("csv"));
    return buffer_check(&question->path, err);
}

static const char *string_or(json_t *object, const char *key, const char *otherwise) {
    const char *string = json_string_value(json_object_get(object, key));
    return string ? string : otherwise;
}

static bool print_table(json_t *reply, struct error *err) {
    json_t *rows = NULL, *totals = NULL;
    json_unpack(reply, "{s?o, s?o, s?o, s?o}", "counts", &rows, "series", &rows, "top", &rows,
                "totals", &totals);
    json_t *buckets = json_copy(json_object_get(reply, "counts"));
    if (totals && json_array_size(rows) > 1) {
        json_object_set_new(totals, json_object_iter_key(json_object_iter(json_array_get(rows, 0))),
                            json_string("total"));
        json_array_append(rows, totals);
    }
    const bool ok = table_print(rows, err);
    sparkline_print(buckets, "count");
    json_decref(buckets);
    printf("%s\n%s to %s; the stream has counted up to %s\n",
           json_array_size(rows) ? "" : "No clicks.", string_or(reply, "from", "?"),
           string_or(reply, "to", "?"), string_or(reply, "asOf", "nothing"));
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
    bool ok = read_question(&question, args, &err) && client_open(&client, question.server, &err) &&
              client_call(&client, "GET", buffer_string(&question.path), NULL, 0, &err) &&
              client_check(&client, &err);
    ok = ok &&
         client_print(&client, strcmp(question.format, "table") == 0 ? print_table : NULL, &err);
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
        "A FILTER is such as country=US,CA, 'device!=tablet' or campaign=81.\n\n"
        "  --month 2026-10, --day 2026-10-27, --hour 2026-10-27T10\n"
        "  --from TIME, --to TIME  an instant or a date; a date in --to is included\n"
        "  --last 15m|6h|30d       in place of --from (default 1m)\n"
        "  --tz ZONE               such as Europe/Berlin (default UTC)\n"
        "  --granularity UNIT      minute, hour, day, week, month or total\n"
        "  --group-by LIST         for clicks: out of account, campaign, ad and the dimensions\n"
        "  --by NAME, -n N         for top: what to rank (default ad), and how many (default 100)\n"
        "  --sort MEASURE          for top (default valid)\n"
        "  --filter NAME           a named filter from the server's config\n"
        "  --source SOURCE         best (default), stream, final or run:ID\n"
        "  --at TIME               the runs as they stood then; the stream is always the present one\n"
        "  --ids string            write every id as a JSON string\n"
        "  --format FORMAT         table (default on a terminal), json (default otherwise) or csv\n"
        "  --server URL            " SERVER_FLAG_HELP "\n\n"
        "Examples:\n"
        "  clickroll query counts 7 --last 10m\n"
        "  clickroll query clicks 42 --last 30d --group-by country --format csv\n"
        "  clickroll query top --last 1h -n 10 'country!=US'\n",
    .run = query,
    .calls_server = true};
