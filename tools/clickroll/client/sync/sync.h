/* Gives one node what another has, and no topic carries. Each step can be taken twice. What is
 * done, or would be, is said on standard output, and what is left alone on standard error. */
#pragma once

#include "tools/clickroll/client/replica.h"

/* Open the two; the counts start at 0. */
struct sync {
    struct client source;
    struct replica target;
    bool only_checks;
    struct progress *progress; /* may be NULL */
    uint64_t changes;          /* that were made, or would be */
    uint64_t conflicts;        /* that were left alone */
    uint64_t unknown_ads;      /* of the source, which the target's stream lacks */
    int64_t backdated_to;      /* the target's finals have changed from this instant on; or 0 */
};

/* Final runs and their withdrawals. */
bool sync_runs(struct sync *sync, struct error *err);
/* The owners of the ads that both nodes have. */
bool sync_owners(struct sync *sync, struct error *err);

/* Counts a change, and says what it is. `done` and `wanted` start the line, as "copied" and "copy".
 */
void sync_note_change(struct sync *sync, const char *done, const char *wanted, const char *format,
                      ...) PRINTF_LIKE(4);
