/* For `verify`: reads every row of the stream or of a run, and checks that its minutes, hours and
 * days add up to the same. */
#pragma once

#include "storage/snapshot/levels.h"

/* Called for a segment that is damaged or missing; or, with no segment, for a UTC day on which the
 * tiers disagree. It may fail the audit. */
typedef bool audit_visit(void *context, struct segment *damaged, int64_t day_start,
                         const char *message, struct error *err);

struct audit {
    const struct levels *levels;
    /* Where each tier begins: at its floor or, in a run, never if it is finer than the grain. */
    int64_t floors[TIER_COUNT];
    audit_visit *visit;
    void *context;
};

bool audit_levels(const struct audit *audit, struct error *err);
