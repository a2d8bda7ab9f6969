/* Uploads files of rows, for `clickroll load`, `profiles` and `runs add`. A file of any size goes
 * in order, as requests of up to 16 MiB; a part that the server refuses as too large is split and
 * sent again. */
#pragma once

#include "tools/clickroll/cli/command.h"

/* In place of the config's; each may be NULL. */
struct input_flags {
    const char *input_tz, *date_order, *ignore;
};

/* For a table of flags. */
#define INPUT_FLAGS(flags)                                                                         \
    {"--input-tz", &(flags).input_tz, NULL}, {"--date-order", &(flags).date_order, NULL}, {        \
        "--ignore", &(flags).ignore, NULL                                                          \
    }
#define INPUT_FLAGS_HELP                                                                           \
    "  --input-tz ZONE       the zone of times that name none\n"                                   \
    "  --date-order dmy|mdy  how to read 10/11/2026\n"                                             \
    "  --ignore NAME,...     fields to pass over in silence\n"

struct upload_options {
    const char *server; /* NULL is the default */
    struct input_flags input;
    bool only_checks;
    bool are_profiles; /* rather than totals; this changes only the messages */
};

/* `files` ends in NULL. Prints what was stored, even after a failure, and reports rejected rows on
 * standard error, by file and line. If there are any, `code` becomes EXIT_REJECTED. */
bool upload_files(const struct upload_options *options, const char *route, char **files,
                  enum exit_code *code, struct error *err);
