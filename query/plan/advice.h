/* Finds a query that works, to offer in place of one that needs data that has expired. */
#pragma once

#include "query/request.h"

/* `err` is the ERR_EXPIRED that planning `query` gave. This adds to its message the nearest query
 * that can be planned, or that there is none. `most_buckets` is the server's limit. */
void advise_on_expired(const struct snapshot *snapshot, const struct query *query,
                       size_t most_buckets, struct error *err);
