/* Makes each UTC day with clicks final by itself, some time after its end, with a recount
 * (recount.h). It does so again, at most daily, for a day that has gained clicks. It never undoes
 * what an operator has done: a day with another's run, or on which its own was withdrawn, is left
 * alone. */
#pragma once

#include "http/clicks/recount.h"
#include "storage/base/threads/periodic_task.h"

/* Set the first three, which are borrowed; the rest starts zeroed. Its work runs at PRIORITY_ADMIN,
 * and so one piece at a time. */
struct finalizer {
    struct engine *engine;
    const struct click_parts *clicks;
    int64_t after_seconds; /* 0 if it is off */

    struct periodic_task task;
    LIST(struct failed_day { int64_t day, retry_at; }) failed;
    atomic_size_t failing_days;
};

void finalizer_start(struct finalizer *finalizer, struct pool *pool);
/* The pool may then be stopped. */
void finalizer_stop(struct finalizer *finalizer);
void finalizer_free(struct finalizer *finalizer);

/* Does all that is due, and tries the days that have failed again. A day that fails adds the
 * warning `not_finalized`. */
bool finalizer_catch_up(struct finalizer *finalizer, struct warnings *warnings, struct error *err);
