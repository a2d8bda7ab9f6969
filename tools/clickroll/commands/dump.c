#include "storage/base/time/instant.h"
#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/cli/period.h"
#include "tools/clickroll/client/dump_reader.h"
#include "tools/clickroll/print/complain.h"
#include "tools/clickroll/print/progress_bar.h"

#include <errno.h>
#include <unistd.h>

enum { WRITE_BYTES = 256 << 10 };

struct dump_flags {
    struct period_flags period;
    const char *server, *grain, *source, *at, *tz;
};

static bool add_filters(struct buffer *path, char **words, struct error *err) {
    for (; *words; words++) {
        char *equals = strchr(*words, '=');
        if (!equals)
            return error_set(err, ERR_INVALID, "\"%s\" is not a filter such as account=42", *words);
        *equals = '\0';
        url_add_parameter(path, *words, equals + 1);
    }
    return true;
}

static bool make_path(const struct dump_flags *flags, char **filters, struct buffer *path,
                      struct error *err) {
    buffer_add_string(path, "/v1/dump");
    if (period_is_given(&flags->period) || !flags->source ||
        strncmp(flags->source, "run:", 4) != 0) {
        struct span range;
        if (!period_read(&flags->period, flags->tz, &range, err)) return false;
        url_add_parameter(path, "from", instant_utc(range.from).text);
        url_add_parameter(path, "to", instant_utc(range.to).text);
    }
    url_add_parameter(path, "tz", flags->tz);
    url_add_parameter(path, "source", flags->source);
    url_add_parameter(path, "query.grain", flags->grain);
    url_add_parameter(path, "query.at", flags->at);
    return add_filters(path, filters, err) && buffer_check(path, err);
}

static bool print_lines(void *context, struct text lines, struct error *err) {
    (void)context;
    for (ssize_t size; lines.size; lines = text_after(lines, (size_t)size))
        if ((size = write(STDOUT_FILENO, lines.data, lines.size)) < 0)
            return error_errno(err, errno, "write the output");
    return true;
}

static enum exit_code dump(char **args) {
    struct dump_flags given = {0};
    const struct flag flags[] = {{"--server", &given.server, NULL},
                                 {"--grain", &given.grain, NULL},
                                 {"--source", &given.source, NULL},
                                 {"--at", &given.at, NULL},
                                 {"--tz", &given.tz, NULL},
                                 PERIOD_FLAGS(given.period),
                                 {0}};
    struct client client = {0};
    struct buffer path = {0};
    struct error err;
    const struct dump_sink sink = {.take = print_lines,
                                   .part_bytes = WRITE_BYTES,
                                   .progress = isatty(STDOUT_FILENO) ? NULL : progress_bar_start(),
                                   .stage = "dumping"};
    const bool ok = flags_take(args, flags, &err) && make_path(&given, args, &path, &err) &&
                    client_open(&client, given.server, &err) &&
                    dump_read(&client, buffer_string(&path), &sink, &err);
    progress_bar_stop();
    if (ok && given.grain && strcmp(given.grain, "minute") != 0)
        complain(
            "note: a row of an hour or a day has its first minute as its start, so a store that has "
            "those minutes would count it on top; load it into an empty store, or a run of that grain");
    client_close(&client);
    buffer_free(&path);
    return ok ? EXIT_DONE : fail(&err);
}

const struct command dump_command = {
    .name = "dump",
    .summary = "write stored totals as JSON Lines",
    .help =
        "Usage: clickroll dump --from TIME --to TIME [FLAGS] [FILTER...]\n\n"
        "Writes the stored totals of one moment, with every key as it was sent. 'clickroll load' or\n"
        "'runs add' reads them back to the same figures. There is no limit on the rows; if the dump\n"
        "is cut short, the exit code is 1. A FILTER is such as account=42 or 'country!=US'.\n\n" PERIOD_FLAGS_HELP
        "  --grain UNIT          minute (default), hour, day, or stored for the finest there is\n"
        "  --tz ZONE             where days begin (default UTC)\n"
        "  --source SOURCE       stream (default), best, final, or run:ID, which needs no range\n"
        "  --at TIME             the runs as they stood then\n"
        "  --server URL          " SERVER_FLAG_HELP "\n\n"
        "Examples:\n"
        "  clickroll dump --month 2026-10 account=42 | gzip >acme.jsonl.gz\n"
        "  clickroll dump --day 2026-10-27 | clickroll load --server http://b:8080 -\n",
    .run = dump,
    .calls_server = true};
