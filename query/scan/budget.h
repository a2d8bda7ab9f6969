/* Limits the memory that all running queries together may use for their groups. A query that
 * would pass the limit fails rather than waits. Safe from any thread. */
#pragma once

#include "storage/base/error.h"

#include <stdatomic.h>
#include <stddef.h>

struct budget {
    size_t limit;
    atomic_size_t used;
};

/* One query's part of it. */
struct allowance {
    struct budget *budget;
    atomic_size_t used;
    atomic_bool was_refused;
};

/* ERR_TOO_LARGE if this query alone would pass the limit; ERR_BUSY if it would with the others. */
bool allowance_take(struct allowance *allowance, size_t bytes, struct error *err);
void allowance_return(struct allowance *allowance, size_t bytes);
