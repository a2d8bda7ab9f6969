/* Gives a recount the measures that its clicks don't have, such as impressions. One node copies
 * them from its own figures into the run, and the other nodes get them from that run, so all have
 * the same. */
#pragma once

#include "tools/clickroll/client/recount/replica.h"

/* The run must be staged or committed on every node. `measures` has a bit for each to carry, and
 * their `totals` are set. `source` is "best" or "stream". Says on standard error what was carried.
 */
bool carry_to_nodes(struct replica *nodes, size_t count, unsigned measures, const char *source,
                    uint64_t *totals, struct progress *progress, struct error *err);
