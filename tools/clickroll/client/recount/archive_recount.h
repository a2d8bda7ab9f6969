/* `clickroll recount` with no file: each node recounts its own archive. */
#pragma once

#include "storage/base/error.h"
#include "storage/base/time/calendar.h"

#include <stddef.h>

struct archive_recount {
    struct span range;
    double tolerance;
    bool force;
    const char *rules; /* may be NULL */
};

/* Prints each node's run. Fails with ERR_MISMATCH if the nodes end up with different figures. */
bool recount_archives(const struct archive_recount *recount, const char *const *servers,
                      size_t count, struct error *err);
