/* Sends files of any size to a route that takes totals, in bounded parts. */
#pragma once

#include "tools/clickroll/command.h"

/* NULL is the default: for the last three, the server's. */
struct upload_options {
    const char *server, *input_tz, *date_order, *ignore;
    bool only_checks;
};

/* For a table of flags. */
#define UPLOAD_FLAGS(options)                                                                      \
    {"--input-tz", &(options).input_tz, NULL}, {"--date-order", &(options).date_order, NULL}, {    \
        "--ignore", &(options).ignore, NULL                                                        \
    }
#define UPLOAD_FLAGS_HELP                                                                          \
    "  --input-tz ZONE       the zone of times that name none\n"                                   \
    "  --date-order dmy|mdy  how to read 10/11/2026\n"                                             \
    "  --ignore NAME,...     fields to pass over in silence\n"

/* `files` ends in NULL. Prints what was stored, even after a failure, and reports rejected rows on
 * standard error, by file and line. If there are any, `code` becomes EXIT_REJECTED. */
bool upload_files(const struct upload_options *options, const char *route, char **files,
                  enum exit_code *code, struct error *err);
