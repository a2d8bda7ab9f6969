/* When a query must give up: past its time limit, or once the server is stopping. */
#pragma once

#include "storage/base/error.h"
#include "storage/base/time/clock.h"

#include <stdatomic.h>

struct deadline {
    int64_t at_ms; /* by clock_steady_ms */
    const atomic_bool *cancelled;
};

/* Fails with ERR_CANCELLED or ERR_TIMEOUT. */
static inline bool deadline_check(struct deadline deadline, struct error *err) {
    if (*deadline.cancelled) return error_cancelled(err);
    return clock_steady_ms() <= deadline.at_ms ||
           error_set(err, ERR_TIMEOUT, "the query ran past limits.query_seconds; ask for less");
}
