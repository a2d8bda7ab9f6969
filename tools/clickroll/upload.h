/* Sends files of any size to a route that takes totals, in bounded parts. */
#pragma once

#include "tools/clickroll/command.h"

/* `files` ends in NULL. Prints what was stored, even after a failure, and reports rejected rows on
 * standard error, by file and line. If there are any, `code` becomes EXIT_REJECTED. */
bool upload_files(const char *server, const char *route, char **files, enum exit_code *code,
                  struct error *err);
