#include "storage/base/numbers.h"
#include "storage/base/text/json_writer.h"
#include "storage/base/time/calendar.h"
#include "storage/base/time/clock.h"
#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/client/traffic.h"
#include "tools/clickroll/print/table.h"

enum { WRITES_PER_SECOND = 10, ADS_PER_CAMPAIGN = 8, LARGEST_COUNT = 10000000 };

struct mix {
    uint64_t seconds, queries_per_second, rows_per_second, ads;
    char **paths;
    size_t path_count;
};

static void make_query(const void *context, uint64_t number, struct buffer *path,
                       struct buffer *body) {
    const struct mix *mix = context;
    (void)body;
    buffer_add_string(path, mix->paths[number % mix->path_count]);
}

static void add_id(struct buffer *body, const char *name, uint64_t number) {
    char id[sizeof "bench-" + U64_DIGITS];
    json_add_text(body, name, text_between(id, u64_to_digits(stpcpy(id, "bench-"), number)));
}

/* Low-numbered ads get more of the rows. A total grows through its minute, so a key that comes
 * again in a later second rises. */
static void make_rows(const void *context, uint64_t number, struct buffer *path,
                      struct buffer *body) {
    static const char *const countries[] = {"US", "US", "US", "IN", "IN", "BR", "GB", "DE"};
    const struct mix *mix = context;
    const int64_t now = clock_now();
    buffer_add_string(path, "/v1/totals");
    for (uint64_t row = number * mix->rows_per_second / WRITES_PER_SECOND;
         row < (number + 1) * mix->rows_per_second / WRITES_PER_SECOND; row++) {
        const uint64_t random = mix_bits(row + 1), ad = random % (1 + mix_bits(random) % mix->ads);
        json_open_object(body, NULL);
        json_add_text(body, "account", TEXT("clickroll-bench"));
        add_id(body, "campaign", ad / ADS_PER_CAMPAIGN);
        add_id(body, "ad", ad);
        json_add_number(body, "start", (uint64_t)round_down(now, MINUTE_SECONDS));
        json_add_text(body, "country", text_of(countries[random >> 61]));
        json_add_text(body, "device", random >> 60 & 1 ? TEXT("mobile") : TEXT("desktop"));
        json_add_number(body, "valid", (uint64_t)(1 + now % MINUTE_SECONDS));
        json_end_line(body);
    }
}

static json_int_t microseconds(const struct traffic *traffic, uint64_t thousandths) {
    return (json_int_t)(traffic->latencies_ns[(traffic->count - 1) * thousandths / 1000] / 1000);
}

/* The rate is over the whole time that it took, which is longer than planned if a backlog grew. */
static void add_line(json_t *lines, const char *kind, const struct traffic *traffic,
                     const struct mix *mix, uint64_t per_second) {
    if (!traffic->count) return;
    const double seconds =
        (double)max_i64(traffic->ended_ns - traffic->began_ns, (int64_t)mix->seconds * 1000000000) /
        1e9;
    const double total = (double)(per_second * mix->seconds);
    json_array_append_new(
        lines,
        json_pack("{s:s, s:I, s:I, s:I, s:I, s:I, s:I}", "kind", kind, "requests",
                  (json_int_t)traffic->count, "per_second", (json_int_t)(total / seconds), "p50_us",
                  microseconds(traffic, 500), "p99_us", microseconds(traffic, 990), "p99_9_us",
                  microseconds(traffic, 999), "max_us", microseconds(traffic, 1000)));
}

static bool run_mix(const struct mix *mix, const char *server, const char *format,
                    struct error *err) {
    struct traffic queries = {.server = server,
                              .count = mix->seconds * mix->queries_per_second,
                              .per_second = mix->queries_per_second,
                              .make = make_query,
                              .context = mix};
    struct traffic writes = {.server = server,
                             .count = mix->rows_per_second ? mix->seconds * WRITES_PER_SECOND : 0,
                             .per_second = WRITES_PER_SECOND,
                             .make = make_rows,
                             .context = mix};
    bool ok = traffic_start(&queries, err) && traffic_start(&writes, err);
    ok &= traffic_wait(&queries, err);
    ok &= traffic_wait(&writes, err);
    json_t *lines = json_array();
    if (ok) {
        add_line(lines, "queries", &queries, mix, mix->queries_per_second);
        add_line(lines, "rows", &writes, mix, mix->rows_per_second);
        if (strcmp(format, "table") == 0)
            ok = table_print(lines, err);
        else if (json_dumpf(lines, stdout, 0) == 0)
            putchar('\n');
    }
    json_decref(lines);
    free(queries.latencies_ns);
    free(writes.latencies_ns);
    return ok;
}

static bool read_count(const struct flag *flag, uint64_t least, uint64_t *count,
                       struct error *err) {
    return !*flag->value ||
           (text_to_u64(text_of(*flag->value), count) && *count <= LARGEST_COUNT &&
            (*count >= least)) ||
           error_set(err, ERR_INVALID, "%s must be a whole number from %d to %d", flag->name,
                     (int)least, LARGEST_COUNT);
}

static bool read_paths(struct mix *mix, char **args, struct error *err) {
    static char *usual[] = {"/v1/ads/bench-0/counts?last=1h", "/v1/ads/bench-99/counts?last=1h",
                            NULL};
    mix->paths = *args ? args : usual;
    for (; mix->paths[mix->path_count]; mix->path_count++)
        if (mix->paths[mix->path_count][0] != '/')
            return error_set(err, ERR_INVALID, "\"%s\" is not a path such as /v1/top?last=5m",
                             mix->paths[mix->path_count]);
    return true;
}

static enum exit_code bench(char **args) {
    const char *counts[4] = {0}, *server = NULL, *format = NULL;
    const struct flag flags[] = {{"--seconds", &counts[0], NULL},
                                 {"--queries-per-second", &counts[1], NULL},
                                 {"--rows-per-second", &counts[2], NULL},
                                 {"--ads", &counts[3], NULL},
                                 {"--server", &server, NULL},
                                 {"--format", &format, NULL},
                                 {0}};
    struct mix mix = {.seconds = 10, .queries_per_second = 200, .ads = 100000};
    struct error err;
    const bool ok = flags_take(args, flags, &err) && format_choose(&format, false, &err) &&
                    read_paths(&mix, args, &err) && read_count(&flags[0], 1, &mix.seconds, &err) &&
                    read_count(&flags[1], 0, &mix.queries_per_second, &err) &&
                    read_count(&flags[2], WRITES_PER_SECOND, &mix.rows_per_second, &err) &&
                    read_count(&flags[3], 1, &mix.ads, &err) && run_mix(&mix, server, format, &err);
    return ok ? EXIT_DONE : fail(&err);
}

const struct command bench_command = {
    .name = "bench",
    .summary = "measure a server under a steady mix of queries and writes",
    .help =
        "Usage: clickroll bench [FLAGS] [PATH...]\n\n"
        "Asks for each PATH in turn, at a fixed rate, and reports the rates reached and the\n"
        "latencies, in microseconds from when each request was due.\n\n"
        "  --seconds N             how long (default 10)\n"
        "  --queries-per-second N  (default 200)\n"
        "  --rows-per-second N     also write made-up rows (default none). THEY STAY IN THE STORE,\n"
        "                          under the account clickroll-bench, and move its asOf to now.\n"
        "  --ads N                 how many ads those rows are of (default 100000)\n"
        "  --format FORMAT         table (default on a terminal) or json (default otherwise)\n"
        "  --server URL            " SERVER_FLAG_HELP "\n\n"
        "Example:\n"
        "  clickroll bench --rows-per-second 29000 '/v1/ads/7/counts?last=1h' '/v1/top?last=5m'\n",
    .run = bench,
    .calls_server = true};
