/* Sends files of any size to a route that takes totals, in bounded parts. */
#pragma once

#include "tools/clickroll/client.h"

struct tally {
    uint64_t accepted, raised, rejected;
};

/* `files` ends in NULL. Rejected rows are reported on standard error, by file and line. What was
 * sent before a failure stays stored, and is counted in `tally`. */
bool upload_files(struct client *client, const char *route, char **files, struct tally *tally,
                  struct error *err);
