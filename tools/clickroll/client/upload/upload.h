/* Uploads files of rows, for `clickroll load`, `profiles` and `runs add`. A file of any size goes
 * in order, as requests of up to 16 MiB; a part that the server refuses as too large is split and
 * sent again. */
#pragma once

#include "tools/clickroll/cli/input_flags.h"

struct upload_options {
    const char *server; /* NULL is the default */
    struct input_flags input;
    bool only_checks;
    bool are_profiles; /* rather than totals; this changes only the messages */
};

/* `paths` ends in NULL, and a directory stands for its files. Prints what was stored, even after a
 * failure, and reports rejected rows on standard error, by file and line. If there are any, `code`
 * becomes EXIT_REJECTED. */
bool upload_files(const struct upload_options *options, const char *route, char **paths,
                  enum exit_code *code, struct error *err);
/* The whole of a command that takes --server, --check and the flags for files, and uploads. */
enum exit_code upload_as_command(struct upload_options options, const char *route, char **args);
