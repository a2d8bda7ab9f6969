/* The owner that each ad has in `source=best` over a range. A recount gives the ad's clicks to that
 * owner, so that it neither undoes a move nor moves a day that is invoiced. */
#pragma once

#include "query/engine.h"

/* Starts as {0}. The caller frees the items, which are by the ad's ordinal. */
struct best_owners {
    struct ad_key *items;
    size_t count;
};

bool best_owners_find(struct engine *engine, struct span range, struct best_owners *owners,
                      struct error *err);
/* Gives the batch's rows those owners. An ad that has none keeps the one that its clicks name,
 * unless the stream has it under an erased account; the run then rejects its rows too. */
void best_owners_apply(const struct best_owners *owners, const struct catalog *catalog,
                       struct batch *batch);
