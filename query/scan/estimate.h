/* Predicts what a scan and its reply will cost, from its tasks alone, so that a query that is too
 * much for its level of effort (effort.h) fails before it has read a row or allocated its groups.
 *
 * The guess can be too low, since a directory's summary doesn't say how the rows of a page are
 * shared among its ads. So the scanner also pays as it goes. */
#pragma once

#include "query/scan/groups.h"
#include "query/scan/tasks.h"

/* Starts as {0}. */
struct estimate {
    uint64_t scan_ns;
    uint64_t ads;    /* directory entries that are wanted */
    uint64_t summed; /* rows, or sums of whole ads, that are added to a group */
};

void estimate_add_read(struct estimate *estimate, const struct query_spec *spec,
                       const struct read *read, struct extent extent);
/* Of the scan and all that follows, once every read is added. */
uint64_t estimate_total_ns(const struct estimate *estimate, const struct query_spec *spec,
                           const struct schema *schema, const struct tasks *tasks,
                           const struct group_shape *shape);
/* Of what follows the scan, if that finds so many groups. */
uint64_t estimate_reply_ns(const struct query_spec *spec, uint64_t groups);
