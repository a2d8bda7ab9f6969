/* A survivor is the one copy of a click that counts. This gives it its final reason, adds it to the
 * summary, and passes it on to the aggregate step. */
#pragma once

#include "ingest/clicks/rollup/workers.h"

struct survivor {
    struct text id, body; /* see packed.h; the body has no viewer */
    struct text
        late_reason; /* from the rate rule or a verdict; it holds unless the body has a reason */
    uint64_t duplicates;
};

/* Adds its body to the worker's spill BY_AD, unless it adds to no measure. For an audit, the body
 * is followed by a u64 count of its other copies. */
bool survivor_emit(struct worker *worker, const struct survivor *survivor, struct error *err);
/* Adds a body to the partition of its ad, in the worker's spill BY_AD. */
bool spill_by_ad(struct worker *worker, struct text body, struct error *err);
