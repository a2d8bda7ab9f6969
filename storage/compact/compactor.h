/* Background compaction: merges the stream's small segments, folds its tiers, applies retention,
 * and merges the days of short final runs. It claims the segments of each merge, and passes over
 * those that another job has. */
#pragma once

#include "storage/compact/retention.h"

struct compactor {
    struct versions *versions;
    struct claims *claims;
    struct retention *retention;
    const struct writer *writer;
    _Atomic int64_t committed_ms; /* when any job last changed the files */
};

/* The background step (periodic_task.h); `context` is the compactor. A commit should wake it. */
bool compactor_step(void *context, int *rest_ms, struct error *err);
/* Does all that could be due for the files there are now, waiting for other jobs if need be. */
bool compactor_finish(struct compactor *compactor, struct job *job, struct error *err);
